package delivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// lease is a job's hold on its message and, during the attempt, on its delivery.
type lease struct {
	claimed atomic.Bool
	// These are guarded by leases.mu.
	hiddenUntil time.Time
	marked      time.Time     // as waiting, in the store
	renewal     chan struct{} // closed when the queue call ends; nil without one
}

// leases keeps alive the holds of all the jobs in this replica.
type leases struct {
	*Setup
	acks *acks

	mu   sync.Mutex
	held map[*job]struct{}
}

func (l *leases) hold(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	j.hiddenUntil, j.marked = j.Received.Add(l.Retry.Lease), j.Received
	l.held[j] = struct{}{}
}

func (l *leases) drop(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.held, j)
}

// awaitRenewal is for a job that has been dropped, and so gets no further one.
func (l *leases) awaitRenewal(ctx context.Context, j *job) {
	l.mu.Lock()
	renewal := j.renewal
	l.mu.Unlock()
	if renewal != nil {
		select {
		case <-renewal:
		case <-ctx.Done():
		}
	}
}

func (l *leases) tickets() map[ticket]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	tickets := make(map[ticket]bool, len(l.held))
	for j := range l.held {
		tickets[ticket{j.key, j.Generation}] = true
	}
	return tickets
}

// renewMessages extends each visibility timeout of which a third has passed.
// A job that waits long for a slot gets longer ones, to spare the queue; if
// this replica dies, the sweep recovers it without waiting for them.
func (l *leases) renewMessages() {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, lease := l.Store.Now(), l.Retry.Lease
	for j := range l.held {
		if j.renewal != nil || j.hiddenUntil.Sub(now) > lease-l.pulse() {
			continue
		}
		j.hiddenUntil = now.Add(lease)
		if !j.claimed.Load() {
			j.hiddenUntil = now.Add(min(lease+now.Sub(j.Received), 10*lease))
		}
		j.renewal = make(chan struct{})
		l.acks.hide(j.receipt, j.hiddenUntil.Sub(now), func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			close(j.renewal)
			j.renewal = nil
		})
	}
}

// renewClaims extends the store's leases for the attempts under way.
func (l *leases) renewClaims() {
	l.update("renew leases", func(j *job, now time.Time) bool {
		return j.claimed.Load() && now.Sub(j.Received) > l.pulse()/2
	}, func(d *policy.Delivery, j *job) { l.Retry.Renew(d, j.Job, l.Store.Now()) })
}

// markWaiting tells the other replicas of the jobs that wait here for a slot.
func (l *leases) markWaiting() {
	l.update("mark jobs as waiting", func(j *job, now time.Time) bool {
		if j.claimed.Load() || now.Sub(j.marked) < l.Retry.Lease/2 {
			return false
		}
		j.marked = now
		return true
	}, func(d *policy.Delivery, j *job) { d.MarkWaiting(j.Generation, j.marked) })
}

func (l *leases) update(doing string, pick func(*job, time.Time) bool, edit func(*policy.Delivery, *job)) {
	var changes []*store.Change
	l.mu.Lock()
	now := l.Store.Now()
	for j := range l.held {
		if pick(j, now) {
			changes = append(changes, &store.Change{Key: j.key, Apply: func(d *policy.Delivery, _ *store.Endpoint) { edit(d, j) }})
		}
	}
	l.mu.Unlock()
	if err := l.Store.Update(changes...); err != nil {
		l.storeFailed(doing, err)
	}
}
