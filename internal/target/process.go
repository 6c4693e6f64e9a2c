package target

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// process is a started sender, in a process group of its own: signals reach
// all that it started, and the terminal's Ctrl-C reaches none of it.
type process struct {
	group  int
	stop   Signal
	output *os.File
	exited chan struct{} // the program itself has ended
	ended  chan struct{} // and so has all that shared its output
	state  string        // set before exited is closed
	tail   string        // set before ended is closed
}

// child prepares a program to run in a process group of its own.
func child(dir string, environment, arguments []string) *exec.Cmd {
	shareDescriptorLimit()
	cmd := exec.Command(arguments[0], arguments[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, environment, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// Go raises its own limit on descriptors at start, but gives children the shell's
// (256 on macOS) unless the program has set one itself.
var shareDescriptorLimit = sync.OnceFunc(func() {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	}
})

func startProcess(cmd *exec.Cmd, stop Signal, log *senderLog, prefix string) (*process, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	g := startGuard(nil)
	if err := cmd.Start(); err != nil {
		g.dismiss()
		return nil, errors.Join(err, output.Close())
	}
	p := &process{group: cmd.Process.Pid, stop: stop, output: output, exited: make(chan struct{}), ended: make(chan struct{})}
	forget := g.watch(p.group)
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
		forget()
		g.dismiss()
		close(p.ended)
	}()
	return p, nil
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

// terminate asks the process to end, and kills what has not ended in time.
func (p *process) terminate(grace time.Duration) error {
	p.signal(signals[p.stop])
	p.signal(syscall.SIGCONT)
	select {
	case <-p.ended:
		return nil
	case <-time.After(grace):
		p.kill()
		return fmt.Errorf("the sender was still running %s after SIG%s, and was killed", grace, p.stop)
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
