package target

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/history"
)

// Registration is what the sender knows the run's endpoints by.
type Registration struct {
	Secrets      []string // by endpoint
	EndpointIDs  []string // by endpoint; nil unless a step captures endpoint_id
	CanarySecret string
}

// Register performs the topic and endpoint steps for the canary, then for all of
// the layout, and then the after_endpoints steps. Call it once, before the first Publish.
func (s *Sender) Register(ctx context.Context) (Registration, error) {
	defer s.releaseLog()
	if err := s.register(ctx); err != nil {
		return Registration{}, s.explain(err)
	}
	registration := Registration{CanarySecret: s.endpoint(history.Canary).lookup(varSecret).text}
	for i := range s.env.Layout.Endpoints() {
		registration.Secrets = append(registration.Secrets, s.endpoint(i).lookup(varSecret).text)
		if s.profile.uses.defined(varEndpointID) {
			registration.EndpointIDs = append(registration.EndpointIDs, s.endpoint(i).lookup(varEndpointID).text)
		}
	}
	return registration, nil
}

func (s *Sender) register(ctx context.Context) error {
	topic := func(ctx context.Context, i int) error { return s.steps(ctx, "topic", s.profile.Topic, s.topics[i]) }
	endpoint := func(ctx context.Context, i int) error {
		return s.steps(ctx, "endpoint", s.profile.Endpoint, s.endpoint(i).scope)
	}
	topics := len(s.env.Layout.Topics())
	for _, stage := range []func() error{
		// The canary goes alone, so that a mistake in the profile is made once.
		func() error { return topic(ctx, topics) },
		func() error { return endpoint(ctx, history.Canary) },
		func() error { return inParallel(ctx, topics, topic) },
		func() error { return inParallel(ctx, s.env.Layout.Endpoints(), endpoint) },
		s.writeEndpoints, // with the secrets that were captured
	} {
		if err := stage(); err != nil {
			return err
		}
	}
	return s.steps(ctx, "after_endpoints", s.profile.AfterEndpoints, s.variables)
}

func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	// Small layouts go gently, for the sake of senders with a short listen queue.
	group.SetLimit(min(4+count/32, 64))
	for i := 0; i < count && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return do(groupCtx, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// explain adds to a failed request the exit that caused it.
func (s *Sender) explain(err error) error {
	select {
	case crash := <-s.crashes:
		return fmt.Errorf("%w\n%w", err, crash)
	case <-time.After(200 * time.Millisecond):
		return err
	}
}
