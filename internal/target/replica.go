package target

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// How long a sender may take to be ready, unless its profile says otherwise.
const (
	startedWithin  = 10 * time.Second
	externalWithin = 2 * time.Second // it should be up already
	restartWithin  = 30 * time.Second
	// refusedWithin is for a 4xx, which is a wrong path or key and not a slow start.
	refusedWithin = 2 * time.Second
)

// replica is one started process, or the whole of an external sender.
type replica struct {
	sender       *Sender
	name         string
	logPrefix    string
	number       int    // from 1; the processes of one sender share it, and their variables
	role         string // its name in the profile's processes
	command      Command
	variables    *scope
	url          string
	up           atomic.Bool // it is given events
	metLinkFault atomic.Bool // its present process has

	mu      sync.Mutex
	process *process               // nil for an external sender
	ending  bool                   // the harness has ended the process, or is doing so
	holds   map[Fault]int          // the faults in force
	undos   map[Fault]func() error // of the control commands in force
}

// addReplica adds the nth copy of the sender, with each of its processes.
func (s *Sender) addReplica(n int) (err error) {
	variables := s.variables.child()
	if n > 1 {
		if err := s.reservePort(variables, varPort); err != nil {
			return err
		}
	}
	roles, commands := s.profile.ProcessNames(), s.profile.Processes
	if len(roles) == 0 {
		roles, commands = []string{""}, map[string]Command{"": s.profile.Command}
	}
	for _, role := range roles {
		r := &replica{
			sender: s, name: "the sender", number: n, role: role, command: commands[role], variables: variables,
			url:   strings.TrimRight(s.profile.URL.expand(&inputs{scope: variables}), "/"),
			holds: map[Fault]int{}, undos: map[Fault]func() error{},
		}
		if role != "" {
			r.name, r.logPrefix = "process "+role, "["+role+"] "
		} else if s.plan.Replicas > 1 {
			r.name, r.logPrefix = fmt.Sprintf("replica %d", n), fmt.Sprintf("[%d] ", n)
		}
		if address := r.address(); address != "" {
			if _, err := parseOrigin(address); err != nil {
				return fmt.Errorf("url (%s): %w", address, err)
			}
		}
		s.replicas = append(s.replicas, r)
	}
	return nil
}

// pick balances requests over the replicas that are up. With none up, the request meets the fault.
func (s *Sender) pick() *replica {
	up := make([]*replica, 0, 8)
	for _, r := range s.replicas {
		if r.up.Load() {
			up = append(up, r)
		}
	}
	if len(up) == 0 {
		up = s.replicas
	}
	return up[s.turn.Add(1)%uint64(len(up))]
}

func (r *replica) start(ctx context.Context) error {
	s := r.sender
	if s.plan.External {
		return r.awaitReady(ctx, cmp.Or(time.Duration(s.profile.ReadyWithin), externalWithin))
	}
	r.mu.Lock()
	err := r.launch()
	r.mu.Unlock()
	if err != nil {
		return err
	}
	return r.awaitReady(ctx, cmp.Or(time.Duration(s.profile.ReadyWithin), startedWithin))
}

// launch needs the lock.
func (r *replica) launch() error {
	s := r.sender
	arguments := append(r.command.expand(&inputs{scope: r.variables}), s.plan.flags...)
	p, err := startProcess(child(s.profile.Dir, s.environment(r.variables), arguments), s.profile.stopSignal(), s.log, r.logPrefix)
	if err != nil {
		return fmt.Errorf("%s (%s): %w", cmp.Or(r.role, "command"), r.command, err)
	}
	r.process, r.ending = p, false
	r.metLinkFault.Store(s.linkFaults.Load() > 0)
	s.meter.add(p.group)
	go r.watch(p)
	return nil
}

// awaitReady returns once no fault holds the replica and it answers. Time under a fault is not counted.
func (r *replica) awaitReady(ctx context.Context, limit time.Duration) error {
	since := time.Now()
	var refusedSince time.Time
	for pause := 5 * time.Millisecond; ; pause = min(pause*5/4, 100*time.Millisecond) {
		held := r.isHeld()
		r.mu.Lock()
		p := r.process
		crashed := p != nil && !r.ending && isClosed(p.exited) && !r.metLinkFault.Load()
		r.mu.Unlock()
		switch {
		case crashed:
			return fmt.Errorf("%s (%s) %s", r.name, r.command, p.obituary())
		case held:
			since, refusedSince = time.Now(), time.Time{}
		default:
			status, err := r.probe(ctx)
			if r.admit(p, err) {
				return nil
			}
			switch {
			case status/100 != 3 && status/100 != 4:
				refusedSince = time.Time{}
			case refusedSince.IsZero():
				refusedSince = time.Now()
			case time.Since(refusedSince) > refusedWithin:
				return fmt.Errorf("%s: %w", r.probeName(), err)
			}
			if err != nil && time.Since(since) > limit && !r.isHeld() {
				return fmt.Errorf("%s: %s was not ready within %s (ready_within allows longer): %w", r.probeName(), r.whole(), limit, err)
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// admit gives the replica events again, if the probe of process p passed and no fault has come since.
func (r *replica) admit(p *process, probed error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if probed != nil || r.held() || r.process != p || p != nil && isClosed(p.exited) {
		return false
	}
	r.up.Store(true)
	return true
}

// probe makes the ready request or, without one, only connects.
func (r *replica) probe(ctx context.Context) (status int, err error) {
	s := r.sender
	if s.profile.Ready != "" {
		resp, err := s.ask(ctx, s.profile.compile(Call{Request: s.profile.Ready}), r.url, &inputs{scope: r.variables})
		return resp.status, err
	}
	address := r.address()
	if address == "" {
		return 0, nil
	}
	u, err := parseOrigin(address)
	if err != nil {
		return 0, err
	}
	conn, err := dial(u.Host, u.Scheme == "https")
	if err != nil {
		return 0, err
	}
	return 0, conn.Close()
}

// address is where the sender listens, if it listens at all.
func (r *replica) address() string {
	if r.url != "" {
		return r.url
	}
	if in := (&inputs{scope: r.variables}); in.hasAll(r.sender.publish.address) {
		return r.sender.publish.address.expand(in)
	}
	return "" // a later step captures it
}

// whole names what a probe asks, which is not any one of several processes.
func (r *replica) whole() string {
	if r.role != "" {
		return "the sender"
	}
	return r.name
}

func (r *replica) probeName() string {
	if ready := r.sender.profile.Ready; ready != "" {
		return fmt.Sprintf("ready (%s)", strings.TrimSuffix(string(ready)+" at "+r.url, " at "))
	}
	return fmt.Sprintf("url (%s)", r.address())
}

func (r *replica) close() {
	r.mu.Lock()
	p := r.process
	r.ending = true
	r.mu.Unlock()
	if p != nil {
		_ = p.terminate(closeGrace) // the run is over: a slow exit is no finding
	}
}
