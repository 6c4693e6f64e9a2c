package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// process is a started sender, in a process group of its own: signals reach
// all that it started, and the terminal's Ctrl-C reaches none of it.
type process struct {
	group  int
	output *os.File
	exited chan struct{} // the program itself has ended
	ended  chan struct{} // and so has all that shared its output
	state  string        // set before exited is closed
	tail   string        // set before ended is closed
}

func inOwnGroup(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func startProcess(cmd *exec.Cmd, log *senderLog, prefix string) (*process, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	if err := inOwnGroup(cmd).Start(); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	p := &process{group: cmd.Process.Pid, output: output, exited: make(chan struct{}), ended: make(chan struct{})}
	dismiss := guard(p.group)
	go func() {
		_ = cmd.Wait() // the state tells more
		p.state = cmd.ProcessState.String()
		close(p.exited)
	}()
	go func() {
		p.tail = log.copy(output, prefix)
		output.Close()
		<-p.exited
		_ = syscall.Kill(-p.group, syscall.SIGKILL) // any child that had output of its own
		dismiss()
		close(p.ended)
	}()
	return p, nil
}

// guard kills a group if the harness dies first, even by kill -9: a shell waits
// on a pipe that only the harness holds. An image without a shell has no guard.
func guard(group int) (dismiss func()) {
	cmd := inOwnGroup(exec.Command("/bin/sh", "-c", `read line || kill -s KILL -- "-$0"`, strconv.Itoa(group)))
	pipe, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n")
		_ = cmd.Wait()
	}
}

func (p *process) signal(signal syscall.Signal) {
	if !isClosed(p.ended) {
		_ = syscall.Kill(-p.group, signal) // it fails only if the group is gone
	}
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
	// A child that left the group could hold the output open for ever.
	_ = p.output.SetReadDeadline(time.Now().Add(5 * time.Second))
	<-p.ended
}

// terminate sends SIGTERM, and kills what has not ended in time.
func (p *process) terminate(grace time.Duration) error {
	p.signal(syscall.SIGTERM)
	p.signal(syscall.SIGCONT)
	select {
	case <-p.ended:
		return nil
	case <-time.After(grace):
		p.kill()
		return fmt.Errorf("the sender was still running %s after SIGTERM, and was killed", grace)
	}
}

// obituary says how a process that has exited ended.
func (p *process) obituary() string {
	p.kill()
	if p.tail == "" {
		return "exited (" + p.state + ") without printing anything"
	}
	return "exited (" + p.state + "); its last lines:" + p.tail
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// commandTimeout leaves time to pull and start a container.
const commandTimeout = 2 * time.Minute

// execute runs a command to its end, logs what it prints, and returns its standard output.
// That goes through files: a server that the command leaves running must not be cut off from a pipe.
func (s *Sender) execute(ctx context.Context, dir string, environment, arguments []string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, fmt.Errorf("it did not end within %s", commandTimeout))
	defer cancel()
	var files [2]*os.File
	for i := range files {
		file, err := os.CreateTemp(s.env.Dir, "output")
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if err := os.Remove(file.Name()); err != nil {
			return nil, err
		}
		files[i] = file
	}
	cmd := inOwnGroup(exec.CommandContext(ctx, arguments[0], arguments[1:]...))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, environment, files[0], files[1]
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	const everything = 1 << 62
	tail := s.log.copy(io.MultiReader(io.NewSectionReader(files[0], 0, everything), io.NewSectionReader(files[1], 0, everything)), "")
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, tail)
	}
	return io.ReadAll(io.NewSectionReader(files[0], 0, largestAnswer))
}

// Run runs a scenario's command in dir. What it prints goes to the log.
func (s *Sender) Run(ctx context.Context, dir string, arguments []string) error {
	_, err := s.execute(ctx, dir, nil, arguments)
	return s.secrets.clean(err)
}
