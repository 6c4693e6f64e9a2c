package service

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
)

const childVariable = "SERVICE_TEST_CHILD"

// TestMain also lets the test binary be the service, for tests that kill it.
func TestMain(m *testing.M) {
	if settings := os.Getenv(childVariable); settings != "" {
		if err := runChild(settings); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		return
	}
	os.Setenv("AWS_ACCESS_KEY_ID", "test")
	os.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	_ = flag.Set("test.parallel", "8") // the tests mostly wait; the command line still wins
	os.Exit(m.Run())
}

// portable is a Config whose writer and functions are hidden from JSON.
type portable struct {
	Config
	Log, NewKey, Listening struct{}
	OpenFiles              uint64 // the limit at its start; zero for the test's own
}

func runChild(settings string) error {
	var c portable
	if err := json.Unmarshal([]byte(settings), &c); err != nil {
		return err
	}
	defer runtime.KeepAlive(Ballast())
	key := c.APIKey
	c.Config.Log, c.Config.NewKey = os.Stderr, func(made string) { key = made }
	c.Config.Listening = func(address net.Addr) { fmt.Println(address, key+".") }
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	setLimit := func(resource int, to uint64) {
		var limit syscall.Rlimit
		_ = syscall.Getrlimit(resource, &limit)
		if limit.Cur = to; syscall.Setrlimit(resource, &limit) != nil {
			os.Exit(2)
		}
	}
	if c.OpenFiles != 0 {
		setLimit(syscall.RLIMIT_NOFILE, c.OpenFiles)
	}
	go func() {
		// Each line is a resource and its limit. The end of input means that the test has gone.
		for {
			var resource int
			var to uint64
			if _, err := fmt.Scanln(&resource, &to); err != nil {
				os.Exit(2)
			}
			setLimit(resource, to)
			fmt.Fprintln(os.Stderr, "the limit is", to)
		}
	}()
	return Run(ctx, c.Config)
}

// process is a service that can be killed, and started again on another port.
type process struct {
	t      testing.TB
	config portable
	log    *logBuffer
	cmd    *exec.Cmd
	input  *os.File
	api    atomic.Pointer[client]
	await  func() // until it listens
}

// newProcess starts one, and does not wait for it.
func newProcess(t testing.TB, config portable) *process {
	p := &process{t: t, config: config, log: newLog(t)}
	p.begin()
	t.Cleanup(p.kill)
	return p
}

// spawn starts several at the same moment, as a deployment does.
func spawn(t testing.TB, c Config, n int) (replicas []*process) {
	for range n {
		replicas = append(replicas, newProcess(t, portable{Config: c}))
	}
	for _, p := range replicas {
		p.await()
		p.client().awaitReady()
	}
	return replicas
}

func (p *process) client() client { return *p.api.Load() }

func (p *process) begin() {
	settings, err := json.Marshal(p.config)
	check(p.t, err)
	p.cmd = exec.Command(os.Args[0])
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), childVariable+"="+string(settings), "GORACE=halt_on_error=1"), p.log
	stdin, input, err := os.Pipe()
	check(p.t, err)
	defer stdin.Close()
	p.cmd.Stdin, p.input = stdin, input
	output, err := p.cmd.StdoutPipe()
	check(p.t, err)
	check(p.t, p.cmd.Start())
	p.await = func() {
		var address, key string
		_, err := fmt.Fscanln(bufio.NewReader(output), &address, &key)
		check(p.t, err)
		p.api.Store(&client{p.t, "http://" + address, key[:len(key)-1]})
	}
}

func (p *process) limit(resource int, to uint64) {
	fmt.Fprintln(p.input, resource, to)
	p.log.await(p.t, fmt.Sprintln("the limit is", to))
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
	p.input.Close()
	if p.cmd.ProcessState.Exited() {
		p.t.Errorf("the service had ended by itself: %v", p.cmd.ProcessState)
	}
}

func (p *process) restart() {
	p.kill()
	p.begin()
	p.await()
}
