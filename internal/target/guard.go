package target

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// guardScript reads process groups until its input closes, kills the last one,
// and becomes the undo. That comes in a variable, since among the arguments it
// would be matched by a fault such as pkill -f.
const guardScript = `trap '' HUP INT TERM
while read -r _line; do _group=$_line; done
[ -z "$_group" ] || kill -s KILL -- "-$_group" 2>/dev/null
trap - HUP INT TERM
eval "set -- $HOOKFORGE_UNDO"
unset HOOKFORGE_UNDO
exec "$@" </dev/null`

// guard cleans up after the harness, even after kill -9: it is a shell that waits
// on a pipe that only the harness holds. The pipe closes once, by release or by
// the harness's death, and so the undo runs once.
type guard struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser // nil in an image without a shell, where cmd is the undo itself
}

// startGuard takes an undo that has not been started, or nil.
func startGuard(undo *exec.Cmd) guard {
	shell := child("", nil, []string{"/bin/sh", "-c", guardScript})
	words := ""
	if undo != nil {
		shell.Dir, shell.Env, shell.Stdout, shell.Stderr = undo.Dir, undo.Env, undo.Stdout, undo.Stderr
		for _, word := range undo.Args {
			words += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	shell.Env = append(shell.Environ(), "HOOKFORGE_UNDO="+words)
	pipe, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return guard{cmd: undo}
	}
	return guard{shell, pipe}
}

// watch has a group killed if the harness dies before forget is called.
func (g guard) watch(group int) (forget func()) {
	if g.pipe == nil {
		return func() {}
	}
	fmt.Fprintln(g.pipe, group)
	return func() { fmt.Fprintln(g.pipe) }
}

// release starts the undo, and returns its process to wait for.
func (g guard) release() (*exec.Cmd, error) {
	if g.pipe == nil {
		return g.cmd, g.cmd.Start()
	}
	return g.cmd, g.pipe.Close()
}

// dismiss ends a guard that has no undo.
func (g guard) dismiss() {
	if g.pipe != nil {
		g.pipe.Close()
		_ = g.cmd.Wait()
	}
}
