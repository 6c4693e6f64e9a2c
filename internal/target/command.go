package target

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// commandTimeout leaves time to pull and start a container.
const commandTimeout = 2 * time.Minute

// outputUse says what becomes of a command's standard output.
type outputUse int

const (
	logged outputUse = iota
	asData           // it is read whole, and logged only if the command fails
)

// execute runs a command to its end, logs what it prints, and returns its standard
// output. If ctx or the harness ends first, it is killed with its children.
func (s *Sender) execute(ctx context.Context, cmd *exec.Cmd, g guard, use outputUse) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	out, err := s.redirect(cmd)
	if err != nil {
		return nil, err
	}
	defer out.close()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	forget := g.watch(cmd.Process.Pid)
	err = await(ctx, cmd)
	forget()
	if err == nil && use == asData {
		s.log.copy(fromStart(out.stderr), "")
		return io.ReadAll(fromStart(out.stdout))
	}
	return out.read(s.log, err)
}

// await kills a started command's group if ctx ends or it takes too long.
func await(ctx context.Context, cmd *exec.Cmd) error {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, fmt.Errorf("it did not end within %s", commandTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })()
	err := cmd.Wait()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Sender) run(ctx context.Context, cmd *exec.Cmd, use outputUse) ([]byte, error) {
	g := startGuard(nil)
	defer g.dismiss()
	return s.execute(ctx, cmd, g, use)
}

func (s *Sender) runWithUndo(ctx context.Context, cmd, undoCmd *exec.Cmd) (undo func() error, err error) {
	out, err := s.redirect(undoCmd)
	if err != nil {
		return func() error { return nil }, err
	}
	g := startGuard(undoCmd)
	_, err = s.execute(ctx, cmd, g, logged)
	return func() error {
		defer out.close()
		undoing, err := g.release()
		if err == nil {
			_, err = out.read(s.log, await(context.Background(), undoing)) // no interrupt may leave a fault in place
		}
		return err
	}, err
}

// output is what a command prints. It goes through files: a server that the
// command leaves running must not be cut off from a pipe.
type output struct{ stdout, stderr *os.File }

func (s *Sender) redirect(cmd *exec.Cmd) (out output, err error) {
	for _, file := range []**os.File{&out.stdout, &out.stderr} {
		if *file, err = os.CreateTemp(s.env.Dir, "output"); err == nil {
			err = os.Remove((*file).Name())
		}
		if err != nil {
			out.close()
			return out, err
		}
	}
	cmd.Stdout, cmd.Stderr = out.stdout, out.stderr
	return out, nil
}

// read logs it all. It returns the standard output, or else the failure with the last lines.
func (o output) read(log *senderLog, failure error) ([]byte, error) {
	tail := log.copy(io.MultiReader(fromStart(o.stdout), fromStart(o.stderr)), "")
	if failure != nil {
		return nil, fmt.Errorf("%w%s", failure, tail)
	}
	return io.ReadAll(io.NewSectionReader(o.stdout, 0, largestAnswer))
}

func fromStart(file *os.File) io.Reader { return io.NewSectionReader(file, 0, 1<<62) }

func (o output) close() {
	o.stdout.Close()
	o.stderr.Close()
}
