// Package service is the reference webhook sender. The API stores an event and
// answers; a job then goes onto a queue, and the queue owns the retry.
package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/service/internal/api"
	"github.com/hookforge/hookforge/service/internal/delivery"
	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// service is one replica.
type service struct {
	Config
	log        zerolog.Logger
	store      *store.Store
	guard      *delivery.Guard
	shares     shares
	keyHash    []byte
	keyRevoked atomic.Bool
	registry   *prometheus.Registry
	pipeline   atomic.Pointer[delivery.Pipeline] // nil until the queue has been reached
}

// Run serves until ctx ends, and then shuts down in good order.
// It waits for a database or a queue that is not there yet.
func Run(ctx context.Context, config Config) error {
	if err := config.validate(); err != nil {
		return err
	}
	if config.wall == nil {
		config.wall = time.Now
	}
	s := &service{Config: config, log: newLogger(config), registry: prometheus.NewRegistry()}
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	err := s.run(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (s *service) run(ctx context.Context) error {
	if err := s.fit(); err != nil {
		return err
	}
	if err := s.openStore(ctx); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	defer s.store.Close()
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	if err := s.adoptKey(); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	allowed := s.AllowNetwork
	if s.Dev {
		allowed = slices.Concat(allowed, delivery.Loopback)
	}
	s.guard = delivery.NewGuard(allowed)
	setup := api.Setup{
		Store: s.store, Guard: s.guard, KeyHash: s.key, Connections: s.shares.apiConnections, RateLimit: s.RateLimit,
		Queue: s.queueState, Registry: s.registry, Log: s.log,
	}
	s.log.Info().Stringer("address", listener.Addr()).Msg("listening")
	if s.Listening != nil {
		s.Listening(listener.Addr())
	}

	// Delivery outlasts intake, so that the last events accepted are still relayed.
	parts, ctx := errgroup.WithContext(ctx)
	delivering, stopDelivering := context.WithCancel(context.WithoutCancel(ctx))
	cutOff, release := s.limitStop(ctx)
	defer release()
	parts.Go(func() error {
		defer stopDelivering()
		return api.Serve(ctx, setup, listener, s.Lease)
	})
	parts.Go(func() error { return s.deliver(delivering, cutOff) })
	parts.Go(func() error { s.prune(ctx); return nil })
	parts.Go(func() error { s.watchKey(ctx); return nil })
	defer s.log.Info().Msg("stopped")
	return parts.Wait()
}

// limitStop ends cutOff, and the store's writes, once a stop has had its time: a lease for
// the API's last calls, the timeout for the last attempts, and a lease to store and acknowledge them.
func (s *service) limitStop(stopping context.Context) (cutOff context.Context, release func()) {
	cutOff, release = context.WithCancel(context.WithoutCancel(stopping))
	context.AfterFunc(cutOff, s.store.CutOff)
	context.AfterFunc(stopping, func() { time.AfterFunc(s.Timeout+2*s.Lease, release) })
	return cutOff, release
}

func (s *service) deliver(ctx, cutOff context.Context) error {
	setup := delivery.Setup{
		Store: s.store, Timeout: s.Timeout, Slots: policy.Slots{Concurrency: s.shares.attempts, EndpointConcurrency: s.EndpointConcurrency},
		QueueCalls: s.shares.queueCalls, Guard: s.guard, Metrics: delivery.NewMetrics(s.registry), Log: s.log,
	}
	if err := s.openQueues(ctx, &setup); err != nil {
		return err
	}
	pipeline := delivery.New(setup)
	s.pipeline.Store(pipeline)
	pipeline.Run(ctx, cutOff)
	return nil
}

func (s *service) queueState() api.QueueState {
	switch pipeline := s.pipeline.Load(); {
	case pipeline == nil:
		return api.QueueNotReached
	case pipeline.QueueFailing():
		return api.QueueDown
	default:
		return api.QueueUp
	}
}

// prune deletes finished events after the retention. Most passes go on from
// where the last one ended; every tenth also revisits what had to be kept.
func (s *service) prune(ctx context.Context) {
	tick := time.NewTicker(min(s.Retention/10, time.Minute))
	defer tick.Stop()
	var reached store.EventID
	for pass := 0; ; pass++ {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if pass%10 == 0 {
			reached = 0
		}
		for more := true; more && ctx.Err() == nil; {
			next, err := s.store.Prune(reached, s.store.Now().Add(-s.Retention))
			if err != nil {
				s.log.Error().Err(err).Str("dependency", "store").Msg("could not prune finished events")
			}
			if more = err == nil && next != 0; more {
				reached = next
			}
		}
	}
}

// newLogger bounds each level's rate, so that an outage cannot fill a disk. The metrics count everything.
func newLogger(c Config) zerolog.Logger {
	bounded := func() zerolog.Sampler { return &zerolog.BurstSampler{Burst: 20, Period: time.Second} }
	return zerolog.New(c.Log).Level(zerolog.InfoLevel).With().Timestamp().Logger().
		Sample(zerolog.LevelSampler{InfoSampler: bounded(), WarnSampler: bounded(), ErrorSampler: bounded()})
}
