package store

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

// An event that no known endpoint takes has a size of 0, and once fitted into any transaction that waited.
func TestAPublishBehindAnotherTransactionIsStored(t *testing.T) {
	s := open(t, backEnds["sqlite"](t))
	awaitWaiting := func(n int) {
		for waiting := -1; waiting < n; runtime.Gosched() {
			s.intake.mu.Lock()
			waiting = len(s.intake.waiting)
			s.intake.mu.Unlock()
		}
	}
	var all sync.WaitGroup
	begun, gate, p := make(chan struct{}), make(chan struct{}), &Publication{Type: "a", Payload: []byte("1")}
	all.Go(func() { _ = s.transact(promptly, func(*session) error { close(begun); <-gate; return nil }) })
	<-begun
	all.Go(func() { _ = s.Probe() })
	awaitWaiting(1)
	var published error
	all.Go(func() { published = s.Publish(p) })
	awaitWaiting(2)
	close(gate)
	all.Wait()
	check(t, published)
	if payload, err := s.Payload(t.Context(), p.ID); string(payload) != "1" {
		t.Errorf("%v holds %q, %v", p.ID, payload, err)
	}
}

func TestACopyOfAnIdleDatabaseIsWhole(t *testing.T) {
	location, copied := filepath.Join(t.TempDir(), "a.db"), filepath.Join(t.TempDir(), "b.db")
	p := &Publication{Type: "a", Payload: []byte(`"in the copy"`)}
	check(t, open(t, location).Publish(p))
	// Another process reads the file, since closing it in this one would drop SQLite's locks.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		check(t, exec.Command("cp", location, copied).Run())
		if file, _ := os.ReadFile(copied); bytes.Contains(file, p.Payload) {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the event never reached the database's own file")
		}
	}
	check(t, exec.Command("cp", location, copied).Run())
	_, err := open(t, copied).Event(t.Context(), p.ID)
	check(t, err)
}

func TestAClockThatIsAheadIsStoredWhileIdle(t *testing.T) {
	location := backEnds["sqlite"](t)
	ahead, err := Open(t.Context(), Options{location, time.Minute, func() time.Time { return time.Now().Add(time.Hour) }})
	check(t, err)
	check(t, ahead.Close())
	idle := open(t, location)
	idle.clock.origin.Add(time.Minute.Microseconds()) // as if that had passed
	before := idle.Now()
	check(t, idle.CatchUp())
	if restarted := open(t, location).Now(); restarted.Before(before) {
		t.Errorf("the clock went back by %v", before.Sub(restarted))
	}
}
