package target

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// Run runs a scenario's command in dir, until it or ctx ends. What it prints goes to the log.
// Call undo once, even after an error. If the harness dies first, the undo command runs then.
func (s *Sender) Run(ctx context.Context, dir string, command, undoCommand []string) (undo func() error, err error) {
	if len(undoCommand) == 0 {
		_, err = s.run(ctx, s.withVariables(dir, command), logged)
		return func() error { return nil }, err
	}
	return s.runWithUndo(ctx, s.withVariables(dir, command), s.withVariables(dir, undoCommand))
}

var (
	shell      = regexp.MustCompile(`(^|/)(ba|da|z|k|a)?sh$`)
	scriptFlag = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
)

// withVariables gives a scenario's command the run's variables, and leaves every other dollar sign alone.
// A shell's script gets them from its environment, so that in `for dir in a b; do ls $dir; done` its own wins.
// That of a shell behind sudo or docker exec gets them as text, since the environment may not reach it.
func (s *Sender) withVariables(dir string, command []string) *exec.Cmd {
	arguments, environment := make([]string, len(command)), os.Environ()
	for i, argument := range command {
		isScript := i > 0 && scriptFlag.MatchString(command[i-1]) && shell.MatchString(command[0])
		arguments[i] = dollar.ReplaceAllStringFunc(argument, func(typed string) string {
			name := strings.Trim(typed, "${}")
			if v, known := s.variables.values[name]; known && !fromEnvironment(name) && (!isScript || isQualified(name)) {
				return v.text
			}
			return typed
		})
	}
	for name, v := range s.variables.values {
		if !isQualified(name) {
			environment = append(environment, name+"="+v.text)
		}
	}
	return child(dir, environment, arguments)
}
