package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Part picks some of a sender's processes. A zero field picks them all.
type Part struct {
	Replica int // from 1
	Process string
}

// Disrupt puts a fault on a part of the sender. One that Ends
// returns once the sender has exited. Faults may overlap: a replica comes back
// when the last one is undone. Call undo even after an error; it returns once
// the replicas are ready again. Its context ends only that wait, never the undoing.
func (s *Sender) Disrupt(ctx context.Context, fault Fault, part Part) (undo func(context.Context) error, err error) {
	kind := s.profile.Control.fault(fault)
	chosen := slices.DeleteFunc(slices.Clone(s.replicas), func(r *replica) bool {
		return part.Replica != 0 && r.number != part.Replica || part.Process != "" && r.role != part.Process
	})
	if part.Replica > s.plan.Replicas {
		err = fmt.Errorf("there is no replica %d", part.Replica)
	}
	if reason := cmp.Or(s.plan.Lacks([]Need{Need(fault)}), s.plan.LacksProcess(part.Process)); reason != "" {
		chosen, err = nil, errors.New(reason)
	} else if kind.name == "" {
		chosen, err = nil, fmt.Errorf("there is no fault %q, only %q", fault, fault.Choices())
	}
	if err == nil {
		err = s.each(chosen, func(r *replica) error { return r.hold(ctx, kind) })
	}
	return func(ctx context.Context) error {
		return s.each(chosen, func(r *replica) error {
			if err := r.release(kind); err != nil {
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
func (r *replica) held() bool { return len(r.holds) > 0 }

func (r *replica) down() bool {
	return slices.ContainsFunc(r.sender.profile.Control.faults(), func(k faultKind) bool { return k.Ends && r.holds[k.name] > 0 })
}

// isHeld asks all of the replica's processes, since its readiness may depend on any.
func (r *replica) isHeld() bool {
	return slices.ContainsFunc(r.sender.replicas, func(other *replica) bool {
		if other.number != r.number {
			return false
		}
		other.mu.Lock()
		defer other.mu.Unlock()
		return other.held()
	})
}

func (r *replica) hold(ctx context.Context, kind faultKind) (err error) {
	s := r.sender
	s.meter.sample()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.up.Store(false)
	r.holds[kind.name]++
	r.ending = r.ending || kind.Ends
	switch p := r.process; {
	case kind.controlled() && r.holds[kind.name] > 1:
	case kind.controlled():
		r.undos[kind.name], err = s.runWithUndo(ctx, s.prepare(kind.Run, r.variables), s.prepare(kind.Undo, r.variables))
		return controlError(string(kind.name)+".run", kind.Run, err)
	case kind.Ends:
		r.mu.Unlock() // an exit can take long, and a kill must be able to overtake it
		defer r.mu.Lock()
		return kind.begin(p, s.plan.Promises)
	case !r.down():
		return kind.begin(p, s.plan.Promises)
	}
	return nil
}

func (r *replica) release(kind faultKind) (err error) {
	s := r.sender
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds[kind.name] == 0 { // letGo was first
		return nil
	}
	if r.holds[kind.name]--; r.holds[kind.name] > 0 {
		return nil
	}
	delete(r.holds, kind.name)
	if kind.Ends {
		s.client.CloseIdleConnections() // behind a container's port, nothing tells them that their process is gone
	}
	if kind.controlled() {
		if err := r.undos[kind.name](); err != nil {
			return controlError(string(kind.name)+".undo", kind.Undo, err)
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
	// Other faults may have begun or ended while the process was down.
	for _, other := range s.profile.Control.faults() {
		switch {
		case other.Ends || other.controlled():
		case r.holds[other.name] > 0:
			err = errors.Join(err, other.begin(r.process, s.plan.Promises))
		default:
			other.end(r.process)
		}
	}
	return err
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
	for _, kind := range slices.Backward(r.sender.profile.Control.faults()) {
		r.mu.Lock()
		if r.holds[kind.name] > 1 {
			r.holds[kind.name] = 1
		}
		r.mu.Unlock()
		if !kind.Ends || kind.controlled() {
			errs = append(errs, r.release(kind))
		}
	}
	return errors.Join(errs...)
}
