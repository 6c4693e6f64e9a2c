package delivery

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hookforge/hookforge/service/queue"
)

// maxCalls bounds the concurrent queue calls of one kind.
const maxCalls = 64

// batcher makes queue calls with what gathered while the last was under way,
// and further calls at the same time only for full batches.
type batcher[T any] struct {
	*Setup
	doing string
	call  func(context.Context, []T) []error
	// again says whether to repeat an entry, given its error or nil.
	again func(T, error) bool

	ctx     context.Context
	cancel  context.CancelFunc
	callers sync.WaitGroup
	failing atomic.Bool

	mu      sync.Mutex
	pending []T
	calling int
}

func newBatcher[T any](s *Setup, doing string, call func(context.Context, []T) []error, again func(T, error) bool) *batcher[T] {
	b := &batcher[T]{Setup: s, doing: doing, call: call, again: again}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

func (b *batcher[T]) add(entries ...T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = append(b.pending, entries...)
	for b.ctx.Err() == nil && b.needed(b.calling) {
		b.calling++
		b.callers.Go(b.work)
	}
}

// needed reports whether there is work for one more caller beside the others.
func (b *batcher[T]) needed(others int) bool {
	return len(b.pending) > 0 && others < maxCalls && len(b.pending) >= others*queue.MaxBatch
}

func (b *batcher[T]) work() {
	failures := 0
	for batch := b.next(nil); batch != nil; batch = b.next(batch) {
		size, errs := len(batch), b.call(b.ctx, batch)
		var failed []T
		for i, entry := range batch {
			var err error
			if errs != nil {
				err = errs[i]
			}
			if b.again(entry, err) {
				if failed = append(failed, entry); len(failed) == 1 {
					b.queueFailed(b.doing, err)
				}
			}
		}
		batch = failed
		b.failing.Store(len(failed) == size)
		if len(failed) < size {
			failures = 0
		} else {
			sleep(b.ctx, b.pause(failures))
			failures++
		}
	}
}

// next takes back the entries that failed, and returns a batch, or nil to end this caller.
func (b *batcher[T]) next(failed []T) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = append(b.pending, failed...)
	if b.ctx.Err() != nil || len(b.pending) == 0 || (b.calling > 1 && len(b.pending) < queue.MaxBatch) {
		b.calling--
		return nil
	}
	n := min(len(b.pending), queue.MaxBatch)
	batch := slices.Clip(b.pending[:n])
	b.pending = b.pending[n:]
	return batch
}

// flush waits until all is sent or ctx ends, and returns what was not. Nothing is added after it.
func (b *batcher[T]) flush(ctx context.Context) []T {
	defer context.AfterFunc(ctx, b.cancel)()
	b.callers.Wait()
	b.cancel()
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pending
}
