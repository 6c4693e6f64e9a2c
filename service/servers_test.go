package service

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hookforge/hookforge/internal/port"
	"github.com/hookforge/hookforge/internal/testenv"
)

// home is a folder and a port for a server of one test's own.
type home struct {
	t      *testing.T
	folder string
	port   int
	as     syscall.SysProcAttr
}

func newHome(t *testing.T) *home {
	folder, err := os.MkdirTemp("", "hookforge-server") // t.TempDir is closed to other users
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	h := &home{t: t, folder: folder}
	if os.Geteuid() == 0 { // as whom these servers refuse to run
		nobody, err := user.Lookup("nobody")
		check(t, err)
		uid, err := strconv.Atoi(nobody.Uid)
		check(t, err)
		check(t, os.Chown(folder, uid, uid))
		h.as.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	}
	reserved, err := port.Reserve()
	check(t, err)
	t.Cleanup(reserved.Release)
	h.port = reserved.Number
	return h
}

func (h *home) address() string { return fmt.Sprint("127.0.0.1:", h.port) }

func (h *home) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Program(h.t, program), args...)
	cmd.Dir, cmd.SysProcAttr = h.folder, &h.as
	cmd.Env = append(os.Environ(), fmt.Sprint("PGPORT=", h.port))
	return cmd
}

func (h *home) run(program string, args ...string) {
	h.t.Helper()
	if output, err := h.command(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(h.folder, "log"))
		h.t.Fatalf("%s %v: %v\n%s%s", program, args, err, output, log)
	}
}

func (h *home) write(name, text string) {
	check(h.t, os.WriteFile(filepath.Join(h.folder, name), []byte(text), 0o644))
}

// postgres is a server that is not yet started. Its user's password is "right".
type postgres struct{ *home }

func newPostgres(t *testing.T) postgres {
	p := emptyPostgres(t)
	p.write("password", "right")
	p.control("initdb", "-o", "-A scram-sha-256 --pwfile password -U postgres --no-sync")
	return p
}

func emptyPostgres(t *testing.T) postgres {
	p := postgres{newHome(t)}
	t.Cleanup(func() { _ = p.command("pg_ctl", "stop", "-m", "immediate", "-D", "data").Run() })
	return p
}

func (p postgres) url() string {
	return "postgres://postgres:right@" + p.address() + "/postgres?sslmode=disable"
}

func (p postgres) control(args ...string) {
	p.t.Helper()
	p.run("pg_ctl", append(args, "-D", "data", "-l", "log", "-w")...)
}

func (p postgres) start() { p.control("start", "-o", "-h 127.0.0.1 -k ''") }

// standby starts a copy that gets no later commit.
func (p postgres) standby() postgres {
	copied := emptyPostgres(p.t)
	copied.run("pg_basebackup", "-d", p.url(), "-D", "data", "-c", "fast", "--no-sync")
	copied.write("data/standby.signal", "")
	copied.start()
	return copied
}

// through is a store's URL with another host.
func through(t *testing.T, store, address string) (other *url.URL, was string) {
	other, err := url.Parse(store)
	check(t, err)
	was, other.Host = other.Host, address
	return other, was
}

// link carries TCP to a server that can be changed, and can lose connections as a firewall does.
type link struct {
	to atomic.Pointer[string]
	// A connection carries bytes while era is the one in which it began, and even.
	era atomic.Int32
}

func useLink(t *testing.T, c *Config) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	l := &link{}
	store, server := through(t, c.Store, listener.Addr().String())
	c.Store = store.String()
	l.to.Store(&server)
	var carrying sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		carrying.Wait()
	})
	carrying.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", *l.to.Load())
			if err != nil {
				near.Close()
				continue
			}
			era := l.era.Load()
			carrying.Go(func() { l.carry(t, era, near, far) })
			carrying.Go(func() { l.carry(t, era, far, near) })
		}
	})
	return l
}

func (l *link) carry(t *testing.T, era int32, from, to net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if l.era.Load() != era || era%2 == 1 {
			go func() { _, _ = io.Copy(io.Discard, from) }()
			<-t.Context().Done()
			return
		}
		if _, _ = to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// silenceOpen leaves new connections working, and silenceAll does not.
func (l *link) silenceOpen() { l.era.Add(2) }
func (l *link) silenceAll()  { l.era.Add(1) }
