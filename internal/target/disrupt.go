package target

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// stopGrace is how long a sender has after SIGTERM, beyond its timeout for the attempts under way.
const stopGrace = 30 * time.Second

// Disrupt kills, stops or pauses a replica (from 1), or all of them (0). A stop
// returns once the sender has exited. Faults may overlap: a replica comes back
// when the last one is undone. Call undo even after an error; it returns once
// the replicas are ready again. Its context ends only that wait, never the undoing.
func (s *Sender) Disrupt(ctx context.Context, action string, number int) (undo func(context.Context) error, err error) {
	chosen := s.replicas
	if number > len(chosen) {
		chosen, err = nil, fmt.Errorf("there is no replica %d", number)
	} else if number > 0 {
		chosen = chosen[number-1 : number]
	}
	if reason := s.plan.Lacks([]Need{Need(action)}); reason != "" {
		chosen, err = nil, errors.New(reason)
	}
	if err == nil {
		err = s.each(chosen, func(r *replica) error { return r.hold(ctx, action) })
	}
	return func(ctx context.Context) error {
		return s.each(chosen, func(r *replica) error {
			if err := r.release(action); err != nil {
				return err
			}
			return r.awaitRecovery(ctx)
		})
	}, err
}

// AwaitReady returns once every replica is ready, after a fault that was not the harness's own.
func (s *Sender) AwaitReady(ctx context.Context) error {
	return s.each(s.replicas, func(r *replica) error { return r.awaitRecovery(ctx) })
}

func (r *replica) awaitRecovery(ctx context.Context) error {
	return r.awaitReady(ctx, max(restartWithin, time.Duration(r.sender.profile.ReadyWithin)))
}

func (s *Sender) each(replicas []*replica, do func(*replica) error) error {
	errs := make([]error, len(replicas))
	var all sync.WaitGroup
	for i, r := range replicas {
		all.Go(func() { errs[i] = do(r) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// held and down need the lock.
func (r *replica) held() bool { return r.down() || r.holds[history.Pause] > 0 }
func (r *replica) down() bool { return r.holds[history.Kill]+r.holds[history.Stop] > 0 }

func (r *replica) isHeld() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.held()
}

func (r *replica) hold(ctx context.Context, action string) error {
	s := r.sender
	s.meter.sample()
	r.mu.Lock()
	r.up.Store(false)
	r.holds[action]++
	if lever := s.profile.Control.lever(action); lever != nil {
		defer r.mu.Unlock()
		if r.holds[action] > 1 {
			return nil
		}
		r.ending = r.ending || action != history.Pause
		undo, err := s.runWithUndo(ctx, s.prepare(lever.Run, r.variables), s.prepare(lever.Undo, r.variables))
		r.undos[action] = undo
		return controlError(action+".run", lever.Run, err)
	}
	p := r.process
	if action == history.Pause {
		defer r.mu.Unlock()
		if !r.down() {
			p.signal(syscall.SIGSTOP)
		}
		return nil
	}
	r.ending = true
	r.mu.Unlock()
	if action == history.Kill {
		p.kill()
		return nil
	}
	return p.terminate(stopGrace + s.plan.Promises.Timeout)
}

func (r *replica) release(action string) error {
	s := r.sender
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds[action] == 0 { // letGo was first
		return nil
	}
	if r.holds[action]--; r.holds[action] > 0 {
		return nil
	}
	if action != history.Pause {
		s.client.closeIdle() // behind a container's port, nothing tells them that their process is gone
	}
	if lever := s.profile.Control.lever(action); lever != nil {
		if err := r.undos[action](); err != nil {
			return controlError(action+".undo", lever.Undo, err)
		}
	}
	if r.process == nil || r.down() {
		return nil
	}
	if r.ending && isClosed(r.process.exited) {
		if err := r.launch(); err != nil {
			return err
		}
	}
	r.ending = false
	switch {
	case s.profile.Control.Pause != nil:
	case r.held():
		r.process.signal(syscall.SIGSTOP)
	default:
		r.process.signal(syscall.SIGCONT)
	}
	return nil
}

func controlError(key string, command Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("control.%s (%s): %w", key, command, err)
}

// letGo ends the faults that would outlast the run or block its teardown.
func (r *replica) letGo() error {
	var errs []error
	for _, action := range []string{history.Pause, history.Stop, history.Kill} {
		r.mu.Lock()
		r.holds[action] = min(r.holds[action], 1)
		r.mu.Unlock()
		if action == history.Pause || r.sender.profile.Control.lever(action) != nil {
			errs = append(errs, r.release(action))
		}
	}
	return errors.Join(errs...)
}
