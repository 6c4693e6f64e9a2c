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

// Register performs the topic and endpoint steps for the canary, and then for
// all of the layout. Call it once, before the first Publish.
func (s *Sender) Register(ctx context.Context, layout *history.Layout, urlOf func(endpoint int) string, canaryURL string) (Registration, error) {
	defer s.log.release()
	s.topics, s.endpoints = make([]*scope, len(layout.Topics())+1), make([]*scope, layout.Endpoints()+1)
	if err := s.register(ctx, layout, urlOf, canaryURL); err != nil {
		return Registration{}, s.explain(err)
	}
	for _, topic := range layout.Topics() {
		s.topics[topic.Index] = s.endpoints[topic.FirstEndpoint]
	}
	s.topics[len(s.topics)-1] = s.endpoint(history.Canary)

	registration := Registration{CanarySecret: s.endpoint(history.Canary).lookup(varSecret).text}
	for _, endpoint := range s.endpoints[:layout.Endpoints()] {
		registration.Secrets = append(registration.Secrets, endpoint.lookup(varSecret).text)
		if s.profile.uses.defined(varEndpointID) {
			registration.EndpointIDs = append(registration.EndpointIDs, endpoint.lookup(varEndpointID).text)
		}
	}
	return registration, nil
}

func (s *Sender) register(ctx context.Context, layout *history.Layout, urlOf func(int) string, canaryURL string) error {
	// The canary goes alone, so that a mistake in the profile is made once.
	canary, err := s.newTopic(ctx, "canary")
	if err != nil {
		return err
	}
	if s.endpoints[layout.Endpoints()], err = s.newEndpoint(ctx, canary, canaryURL); err != nil {
		return err
	}
	err = inParallel(ctx, len(layout.Topics()), func(ctx context.Context, topic int) (err error) {
		s.topics[topic], err = s.newTopic(ctx, fmt.Sprint(topic))
		return err
	})
	if err != nil {
		return err
	}
	return inParallel(ctx, layout.Endpoints(), func(ctx context.Context, endpoint int) (err error) {
		s.endpoints[endpoint], err = s.newEndpoint(ctx, s.topics[layout.TopicOf(endpoint).Index], urlOf(endpoint))
		return err
	})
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

func (s *Sender) newTopic(ctx context.Context, name string) (*scope, error) {
	topic := s.newScope(s.variables, topicLevel)
	topic.values[varTopic] = text("hf_" + identifier(s.env.Run) + "_" + name)
	return topic, s.steps(ctx, "topic", s.profile.Topic, topic)
}

func (s *Sender) newEndpoint(ctx context.Context, topic *scope, url string) (*scope, error) {
	endpoint := s.newScope(topic, endpointLevel)
	endpoint.values[varURL] = text(url)
	return endpoint, s.steps(ctx, "endpoint", s.profile.Endpoint, endpoint)
}

func (s *Sender) newScope(parent *scope, at level) *scope {
	child := parent.child()
	if s.profile.uses.secretMade == at {
		child.values[varSecret] = s.keep(newSecret())
	}
	return child
}

// endpoint and topic take history.Canary too.
func (s *Sender) endpoint(index int) *scope {
	return s.endpoints[(index+len(s.endpoints))%len(s.endpoints)]
}
func (s *Sender) topic(index int) *scope { return s.topics[(index+len(s.topics))%len(s.topics)] }

// explain adds to a failed request the exit that caused it.
func (s *Sender) explain(err error) error {
	select {
	case crash := <-s.crashes:
		return fmt.Errorf("%w\n%w", err, crash)
	case <-time.After(200 * time.Millisecond):
		return err
	}
}
