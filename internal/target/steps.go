package target

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookforge/hookforge/internal/redact"
)

// steps performs a section's steps in order, and adds their captures to the scope.
func (s *Sender) steps(ctx context.Context, section string, steps Steps, in *scope) error {
	for i, step := range steps {
		if err := s.step(ctx, section, i, step, in); err != nil {
			return err
		}
	}
	return nil
}

// undoingSteps goes on after a failure. It leaves out a step whose capture was never
// made, since DELETE /projects/$project must not become DELETE /projects/.
func (s *Sender) undoingSteps(ctx context.Context, section string, steps Steps) (err error) {
	in := s.variables.child()
	unset := func(name string) bool { return !isReserved(name) && in.lookup(name).text == "" }
	for i, step := range steps {
		if !slices.ContainsFunc(step.variables(), unset) {
			err = errors.Join(err, s.step(ctx, section, i, step, in))
		}
	}
	return err
}

func (s *Sender) step(ctx context.Context, section string, index int, step Step, in *scope) error {
	use := logged
	if step.Save != "" {
		use = asData
	}
	resp, err := s.answerTo(ctx, step, in, use)
	if err == nil {
		err = s.capture(resp, step.Capture, in)
	}
	if err == nil && step.Save != "" {
		path := step.Save.expand(&inputs{scope: in})
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, resp.body, 0o600))
	}
	if err != nil {
		return fmt.Errorf("%s step %d (%s): %w", section, index+1, step, err)
	}
	return nil
}

// answerTo makes a step's request, or runs its command.
func (s *Sender) answerTo(ctx context.Context, step Step, in *scope, use outputUse) (resp response, err error) {
	if len(step.Run) > 0 {
		resp.body, err = s.run(ctx, s.prepare(step.Run, in), use)
		return resp, err
	}
	c, base := s.profile.compile(step.Call), ""
	if c.relative {
		if len(s.replicas) == 0 {
			return resp, errors.New("the sender was never started")
		}
		base = s.pick().url
	}
	return s.ask(ctx, c, base, &inputs{scope: in})
}

func (s *Sender) capture(resp response, captures Captures, in *scope) error {
	missing := ""
	for name, path := range captures {
		v, found := extract(resp, path)
		in.values[name] = v
		if redact.IsSecretName(name) {
			s.secrets.Add(v.text, redact.Hidden)
		}
		if !found {
			missing = max(missing, name)
		}
	}
	if missing != "" {
		return s.missingCapture(resp, missing, captures[missing])
	}
	return nil
}

// Hurry makes the sender's waiting retries due, if the profile says how.
func (s *Sender) Hurry(ctx context.Context) error {
	return s.steps(ctx, "hurry", s.profile.Hurry, s.variables.child())
}
