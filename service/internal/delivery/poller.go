package delivery

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// poller receives from one queue, with more polls at once for as long as they find messages waiting.
type poller struct {
	*Setup
	queue     queue.Queue
	acks      *acks
	awaitRoom func(context.Context) (waited bool) // until more messages are wanted
	handle    func([]queue.Message)

	polls    sync.WaitGroup
	polling  atomic.Int32
	failing  atomic.Bool
	arrivals policy.Arrivals
}

// run returns once ctx has ended and the polls under way are handled.
// SQS goes on with a poll that its client abandons, and burns a receive of what it finds, so they last until cutOff.
func (p *poller) run(ctx, cutOff context.Context) {
	if _, local := p.queue.(*queue.Memory); local {
		cutOff = ctx
	}
	for failures := 0; ; {
		if p.awaitTurn(ctx); ctx.Err() != nil {
			break
		}
		_, err := p.poll(ctx, cutOff)
		if p.failing.Store(err != nil); err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			p.queueFailed("receive messages", err)
			sleep(ctx, p.pause(failures))
			failures++
		}
	}
	p.polls.Wait()
}

// awaitTurn puts acknowledgements before receives. On a slow queue, further jobs
// would delay them past the lease, and finished jobs would come back until they reached the DLQ.
func (p *poller) awaitTurn(ctx context.Context) (waited bool) {
	waited = p.awaitRoom(ctx)
	for p.acks.behind() && sleep(ctx, p.pulse()/20) {
		waited = true
	}
	return waited
}

// poll receives once, and reports whether messages were waiting. The size of
// the batch does not tell: SQS gives short ones from a backlog too. The time that it took does.
func (p *poller) poll(ctx, cutOff context.Context) (backlog bool, err error) {
	started := p.Store.Now()
	messages, err := p.queue.Receive(cutOff, queue.MaxBatch, policy.PollWait(p.Retry.Lease), p.Retry.Lease)
	if err != nil {
		return false, err
	}
	backlog = len(messages) == queue.MaxBatch || len(messages) > 0 && p.Store.Now().Sub(started) < p.acks.longRoundTrip()
	if backlog {
		p.addPoll(ctx, cutOff)
	}
	p.handle(messages)
	p.arrivals.Polled(started, backlog)
	return backlog, nil
}

// addPoll polls beside the others until it finds no backlog, or has to wait its turn.
func (p *poller) addPoll(ctx, cutOff context.Context) {
	if int(p.polling.Add(1)) >= p.QueueCalls {
		p.polling.Add(-1)
		return
	}
	p.polls.Go(func() {
		defer p.polling.Add(-1)
		for backlog := true; backlog && !p.awaitTurn(ctx) && ctx.Err() == nil; {
			backlog, _ = p.poll(ctx, cutOff) // the first poller meets the same failure, and reports it
		}
	})
}
