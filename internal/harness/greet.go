package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
)

const (
	greetingPoll = 20 * time.Millisecond
	greetAgain   = time.Second
	// settleWithin is how long the canaries' jobs are given to leave the queue.
	settleWithin = 2 * time.Second
)

// greetEndpoints has a canary reach every endpoint, so that a subscription that never took cannot look like loss.
func (r *run) greetEndpoints(ctx context.Context) error {
	publishing, stop := context.WithCancel(ctx)
	refused := make(chan string, 1)
	go func() { refused <- r.publishCanaries(publishing) }()
	missing, err := r.awaitGreetings(ctx)
	if len(missing) > 0 {
		stop()
	}
	// The sender may deliver before it answers, so the last publishes get time to end.
	defer time.AfterFunc(settleWithin, stop).Stop()
	refusal := <-refused
	stop()
	switch {
	case err != nil:
		return err
	case len(missing) > 0:
		return r.ungreeted(missing, refusal)
	case refusal != "" || r.plan.Promises.RateLimit > 0:
		pause(ctx, time.Second) // the load must not find a rate limit spent
	}
	if r.plan.Lacks([]target.Need{target.NeedQueue}) == "" && r.Queues.Backend() != queues.AWS { // where requests are counted
		for began := time.Now(); !r.queues.Empty(ctx) && time.Since(began) < settleWithin && ctx.Err() == nil; {
			pause(ctx, greetingPoll)
		}
	}
	return ctx.Err()
}

// publishCanaries goes on until every endpoint has had one, or ctx ends. It returns the last refusal.
func (r *run) publishCanaries(ctx context.Context) (refusal string) {
	payload := r.payloads.Append(nil, history.Canary)
	for missing := r.receiver.Ungreeted(); len(missing) > 0 && ctx.Err() == nil; {
		topics := make([]int, len(missing))
		for i, endpoint := range missing {
			topics[i] = r.Scenario.Layout().TopicOf(endpoint).Index
		}
		refusal = cmp.Or(r.sender.PublishCanaries(ctx, slices.Compact(topics), payload), refusal)
		// While they still arrive, more would only lengthen the sender's backlog.
		missing = r.whileGreeted(ctx, greetAgain)
	}
	return refusal
}

// awaitGreetings returns the endpoints that got no canary, and the crash that may be why.
func (r *run) awaitGreetings(ctx context.Context) ([]int, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan []int, 1)
	go func() { done <- r.whileGreeted(ctx, r.plan.CanaryWithin) }()
	select {
	case missing := <-done:
		return missing, ctx.Err()
	case crash := <-r.sender.Crashes():
		stop()
		return <-done, crash
	}
}

// whileGreeted waits until no endpoint is left, or none has been reached for so long, and returns those left.
func (r *run) whileGreeted(ctx context.Context, patience time.Duration) []int {
	missing := r.receiver.Ungreeted()
	for since := time.Now(); len(missing) > 0 && time.Since(since) < patience && ctx.Err() == nil; {
		pause(ctx, greetingPoll+time.Duration(len(missing))*2*time.Microsecond) // a long list is costly to make
		if left := r.receiver.Ungreeted(); len(left) < len(missing) {
			missing, since = left, time.Now()
		}
	}
	return missing
}

func (r *run) ungreeted(missing []int, refusal string) error {
	first := missing[0]
	text := fmt.Sprintf("no canary event reached %s, in group %s, within %v at %s", history.EndpointName(first),
		r.Scenario.Endpoints[r.Scenario.Layout().TopicOf(first).Group].Name, r.plan.CanaryWithin, r.receiver.URL(first))
	if len(missing) > 1 {
		text += ", nor " + units.Plural(len(missing)-1, "other endpoint", "other endpoints")
	}
	if refusal != "" {
		return fmt.Errorf("%s: a publish failed: %s", text, refusal)
	}
	return fmt.Errorf("%s: the first canary arrived, so check that the sender keeps every subscription, each under its own $topic", text)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
