package delivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// drainedAfter is how many short polls in a row count as an empty one.
const drainedAfter = 3

// poller receives from one queue, with more polls at once while they come back full.
type poller struct {
	*Setup
	queue  queue.Queue
	ready  func(context.Context) // waits until more messages are wanted
	handle func([]queue.Message)

	polls   sync.WaitGroup
	polling atomic.Int32
	short   atomic.Int64 // polls in a row that were not full
	failing atomic.Bool
	// horizon is a time, in Unix microseconds, before which all that the queue
	// had to give has been received. It tells a lost job from one in a backlog.
	horizon atomic.Int64
}

// run returns once ctx has ended and the polls under way are handled.
func (p *poller) run(ctx context.Context) {
	// SQS goes on with a poll that its client abandons, and burns a receive of what it finds.
	calls := context.WithoutCancel(ctx)
	if _, local := p.queue.(*queue.Memory); local {
		calls = ctx
	}
	p.poll(ctx, calls, false)
	p.polls.Wait()
}

func (p *poller) poll(ctx, calls context.Context, extra bool) {
	wait := min(policy.WholeSeconds(p.pulse()), 5*time.Second)
	for failures := 0; ; {
		if p.ready(ctx); ctx.Err() != nil {
			return
		}
		started := time.Now()
		messages, err := p.queue.Receive(calls, queue.MaxBatch, wait, p.Retry.Lease)
		if err != nil {
			if extra || ctx.Err() != nil {
				return
			}
			p.failing.Store(true)
			p.queueFailed("receive messages", err)
			sleep(ctx, p.pause(failures))
			failures++
			continue
		}
		failures = 0
		p.failing.Store(false)
		full := len(messages) == queue.MaxBatch
		if full {
			p.short.Store(0)
			p.addPoll(ctx, calls)
		}
		p.handle(messages)
		// A trickle of retries may keep every poll from coming back empty, and
		// SQS gives a short batch now and then even from a backlog.
		if len(messages) == 0 || (!full && p.short.Add(1) >= drainedAfter) {
			p.passed(started)
		}
		if extra && !full {
			return
		}
	}
}

func (p *poller) addPoll(ctx, calls context.Context) {
	if p.polling.Add(1) >= maxCalls {
		p.polling.Add(-1)
		return
	}
	p.polls.Go(func() {
		defer p.polling.Add(-1)
		p.poll(ctx, calls, true)
	})
}

// passed moves the horizon on. Losing a race only makes it more cautious.
func (p *poller) passed(t time.Time) {
	if at := t.UnixMicro(); at > p.horizon.Load() {
		p.horizon.Store(at)
	}
}

// lostBefore is the time before which a job that fell due should have arrived by now.
func (p *poller) lostBefore() time.Time {
	return time.UnixMicro(p.horizon.Load()).Add(-policy.Grace(p.Retry.Lease))
}
