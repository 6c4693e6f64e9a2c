package service

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTheSharesFitTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, concurrency := rapid.IntRange(leastDescriptors, 1<<20).Draw(t, "limit"), rapid.IntRange(1, 100_000).Draw(t, "concurrency")
		s := divide(limit, concurrency)
		used := ownDescriptors + s.attempts*descriptorsPerAttempt + s.queueCalls*kindsOfQueueCall + s.apiConnections
		if used > limit || min(s.attempts, s.queueCalls, s.apiConnections) < 1 || s.attempts < min(concurrency, (limit-ownDescriptors)/4) {
			t.Fatalf("%+v uses %d", s, used)
		}
	})
}

func spawnWithOpenFiles(t *testing.T, c Config, limit uint64) *process {
	p := newProcess(t, portable{Config: c, OpenFiles: limit})
	p.await()
	p.client().awaitReady()
	return p
}

// checkHealth asks on a connection of its own, which it leaves open.
func checkHealth(t *testing.T, s client) (answered func()) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
	return func() {
		check(t, conn.SetDeadline(time.Now().Add(patience)))
		answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
		check(t, err)
		if answer.Body.Close(); answer.StatusCode != http.StatusOK {
			t.Fatal(answer.Status)
		}
	}
}

func TestAServiceWithFewDescriptorsKeepsWithinThem(t *testing.T) {
	t.Parallel()
	const limit = 256
	c, gate := testConfig(t), make(chan struct{})
	c.MaxAttempts = 1
	useSQS(t, &c)
	p, r := spawnWithOpenFiles(t, c, limit), newReceiver(t, held(gate))
	s := p.client()
	var events []string
	for range 5 {
		events = append(events, s.fanIn(s.register(r.URL), 80)...)
	}
	eventually(t, "most slots are taken", func() bool {
		running, _ := r.concurrency()
		return running > divide(limit, c.Concurrency).attempts/2
	})
	for range limit {
		checkHealth(t, s)()
	}
	close(gate)
	s.wantSettled("DELIVERED 1", events...)
	if log := p.log.String(); strings.Contains(log, "too many open files") || !strings.Contains(log, "--concurrency is lowered") {
		t.Error("it ran short, or did not say how it avoided that")
	}
}

func TestAShortageOfDescriptorsCostsNoAttemptAndDoesNotEndTheService(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.MaxAttempts, c.Store = 1, Memory
	p, r := spawnWithOpenFiles(t, c, 1024), newReceiver(t, statuses(200))
	s := p.client()
	id := s.register(r.URL)
	p.limit(syscall.RLIMIT_NOFILE, 0)
	events, answered := s.publishMany(id, 5), checkHealth(t, s) // on the connection that is open, and on a new one
	p.log.await(t, "could not connect to an endpoint")
	p.log.await(t, "could not accept a connection")
	p.limit(syscall.RLIMIT_NOFILE, 1024)
	answered()
	s.wantSettled("DELIVERED 1", events...)
}
