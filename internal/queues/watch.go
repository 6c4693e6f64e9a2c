package queues

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/service/queue"
)

const (
	watchWait = 10 * time.Second
	// watchPatience is how long a watcher bears failures before it gives up.
	watchPatience = 30 * time.Second
	watchLease    = 3 * watchPatience
	longestPause  = time.Second
	// batchesInHand may be waiting to be forwarded and deleted while polling goes on.
	batchesInHand = 32
)

type watcher struct {
	source  *queue.SQS
	forward *queue.SQS // nil to drop what has been seen

	failure atomic.Pointer[failure] // of the latest poll

	mu      sync.Mutex
	arrived func(body string)
	seen    map[string]bool // by message ID
}

type failure struct {
	at  time.Time
	err error
}

// Watch consumes the queue source, past the faults and the counting. For each
// message it calls arrived, one call at a time; sends it with its attributes to
// forwardTo, unless that is empty; and deletes it. A queue is a name or a URL.
//
// Watch returns when ctx ends. An error means that arrivals may have been missed.
func (s *Set) Watch(ctx context.Context, source, forwardTo string, arrived func(body string)) error {
	w, err := s.newWatcher(ctx, source, forwardTo, arrived)
	if err == nil {
		err = s.watch(ctx, w)
	}
	if ctx.Err() != nil {
		err = w.recentFailure()
	}
	if err != nil {
		return fmt.Errorf("watch the queue %s: %w", sqsserver.QueueName(source), err)
	}
	return nil
}

// recentFailure tells of a queue that was still out of reach when the watch ended.
func (w *watcher) recentFailure() error {
	if w == nil {
		return nil
	}
	if last := w.failure.Load(); last != nil && time.Since(last.at) < 2*longestPause {
		return last.err
	}
	return nil
}

// CanWatch finds the queues that Watch would, and reads nothing from them.
func (s *Set) CanWatch(ctx context.Context, source, forwardTo string) error {
	_, err := s.newWatcher(ctx, source, forwardTo, nil)
	return err
}

func (s *Set) newWatcher(ctx context.Context, source, forwardTo string, arrived func(body string)) (w *watcher, err error) {
	w = &watcher{arrived: arrived, seen: map[string]bool{}}
	if w.source, err = s.direct(ctx, source); err != nil {
		return nil, err
	}
	if sqsserver.QueueName(source) == sqsserver.QueueName(forwardTo) {
		return nil, errors.New("it cannot be forwarded to itself")
	}
	if forwardTo != "" {
		w.forward, err = s.direct(ctx, forwardTo)
	}
	return w, err
}

func (s *Set) watch(ctx context.Context, w *watcher) error {
	pollers := 1
	if s.distant {
		pollers = 8
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pollers + batchesInHand)
	for range pollers {
		group.Go(func() error { return w.poll(ctx, group) })
	}
	return group.Wait()
}

func (w *watcher) poll(ctx context.Context, group *errgroup.Group) error {
	for {
		var messages []queue.Message
		err := persist(ctx, func() (err error) {
			messages, err = w.source.Receive(ctx, queue.MaxBatch, watchWait, watchLease)
			if err == nil {
				w.failure.Store(nil)
			} else if ctx.Err() == nil {
				w.failure.Store(&failure{time.Now(), err})
			}
			return err
		})
		if err != nil {
			return err
		}
		if len(messages) > 0 {
			fresh := w.report(messages)
			group.Go(func() error { return w.passOn(ctx, messages, fresh) })
		}
	}
}

// report calls back for each message that is not a repeat of a recent one, and returns those.
func (w *watcher) report(messages []queue.Message) (fresh []queue.Outgoing) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range messages {
		if !w.seen[m.ID] {
			w.seen[m.ID] = true
			w.arrived(m.Body)
			fresh = append(fresh, queue.Outgoing{Body: m.Body, Attributes: m.Attributes, Types: m.Types})
		}
	}
	return fresh
}

func (w *watcher) passOn(ctx context.Context, messages []queue.Message, fresh []queue.Outgoing) error {
	if w.forward != nil {
		if err := persistBatch(ctx, fresh, w.forward.Send); err != nil {
			return fmt.Errorf("forward a message: %w", err)
		}
	}
	receipts, ids := make([]queue.Receipt, len(messages)), make([]string, len(messages))
	for i, m := range messages {
		receipts[i], ids[i] = m.Receipt, m.ID
	}
	// Another receive has the message if its receipt is refused, and will delete it.
	if err := persistBatch(ctx, receipts, w.source.Delete); err != nil && !errors.Is(err, queue.ErrRefused) {
		return fmt.Errorf("delete a message: %w", err)
	}
	time.AfterFunc(watchLease, func() { w.forget(ids) }) // not yet, since a deleted message can reappear
	return nil
}

func (w *watcher) forget(ids []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		delete(w.seen, id)
	}
}

// persistBatch repeats a batch call on the entries that failed.
func persistBatch[Entry any](ctx context.Context, entries []Entry, call func(context.Context, []Entry) []error) error {
	return persist(ctx, func() (last error) {
		var failed []Entry
		for i, err := range call(ctx, entries) {
			if err != nil {
				failed, last = append(failed, entries[i]), err
			}
		}
		entries = failed
		return last
	})
}

// persist repeats try until it succeeds, cannot succeed, or has failed for too long.
func persist(ctx context.Context, try func() error) error {
	began := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := try()
		if err == nil || isMissing(err) || errors.Is(err, queue.ErrRefused) || time.Since(began) > watchPatience {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
