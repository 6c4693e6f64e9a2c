package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/hookforge/hookforge/service/internal/delivery"
	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// await repeats a step of starting up for as long as its failure may pass.
func (s *service) await(ctx context.Context, what string, mayPass func(error) bool, step func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, policy.Pulse(s.Lease)) {
		err := step()
		if err == nil || !mayPass(err) {
			return err
		}
		s.log.Warn().Err(err).Msg("waiting for " + what)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (s *service) openStore(ctx context.Context) error {
	if store.IsMemory(s.Store) {
		s.log.Warn().Msg("the store is in memory: accepted events are lost when this process ends")
	}
	return s.await(ctx, "the database", func(err error) bool { return errors.Is(err, store.ErrUnreachable) }, func() (err error) {
		s.store, err = store.Open(ctx, store.Options{Location: s.Store, Lease: s.Lease, Wall: s.wall})
		return err
	})
}

// openQueues fills in the queues, and the retry policy that goes with them.
func (s *service) openQueues(ctx context.Context, setup *delivery.Setup) (err error) {
	maxReceives := cmp.Or(s.MaxAttempts, policy.DefaultMaxAttempts)
	if s.Queue == Memory {
		setup.Jobs, setup.DeadLetters = queue.NewMemoryWithDLQ(queue.Limits{}, maxReceives)
		// The jobs of the process before this one went with it.
		err = s.await(ctx, "the database", func(error) bool { return true }, s.store.RecallAll)
	} else {
		maxReceives, err = s.openSQS(ctx, setup)
	}
	setup.Retry = policy.Retry{MaxAttempts: cmp.Or(s.MaxAttempts, maxReceives), MaxReceives: maxReceives, Backoff: s.Backoff, Lease: s.Lease}
	if err == nil && setup.Retry.MaxAttempts != maxReceives {
		s.log.Warn().Int("maxAttempts", s.MaxAttempts).Int("maxReceiveCount", maxReceives).
			Msg("--max-attempts differs from the queue's maxReceiveCount: it holds, at the cost of more queue calls")
	}
	return err
}

func (s *service) openSQS(ctx context.Context, setup *delivery.Setup) (maxReceives int, err error) {
	var jobs queue.Description
	if setup.Jobs, jobs, err = s.reach(ctx, s.Queue); err != nil {
		return 0, fmt.Errorf("--queue: %w", err)
	}
	if jobs.MaxReceives == 0 {
		return 0, errors.New("--queue: it has no redrive policy: give it a dead-letter queue, and a maxReceiveCount equal to --max-attempts")
	}
	// A redrive target is in the same account and region, so its URL differs only in the name.
	name := jobs.DeadLetterTarget[strings.LastIndex(jobs.DeadLetterTarget, ":")+1:]
	target := s.Queue[:strings.LastIndex(s.Queue, "/")+1] + name
	if s.DLQ != "" && !strings.HasSuffix(s.DLQ, "/"+name) {
		s.log.Warn().Str("redriveTarget", name).Msg("--dlq is not the queue's redrive target: something must forward dead letters to it")
	}
	if setup.DeadLetters, _, err = s.reach(ctx, cmp.Or(s.DLQ, target)); err != nil {
		return 0, fmt.Errorf("--dlq: %w", err)
	}
	return jobs.MaxReceives, nil
}

func (s *service) reach(ctx context.Context, url string) (q *queue.SQS, d queue.Description, err error) {
	if q, err = queue.OpenSQS(ctx, url, queue.SQSOptions{}); err != nil {
		return nil, d, err
	}
	err = s.await(ctx, "the queue", queueMayRecover, func() (err error) {
		d, err = q.Describe(ctx)
		return err
	})
	return q, d, err
}

// queueMayRecover tells an outage or throttling from a missing queue or permission.
func queueMayRecover(err error) bool {
	answer, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || answer.HTTPStatusCode()/100 != 4 || answer.HTTPStatusCode() == http.StatusTooManyRequests {
		return true
	}
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}
