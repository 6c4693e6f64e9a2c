package delivery

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// batcher makes queue calls with what gathered while the last was under way,
// and further calls at the same time only for full batches.
type batcher[T any] struct {
	*Setup
	doing string
	call  func(context.Context, []T) []error
	// again says whether to repeat an entry, given its error or nil.
	again func(T, error) bool
	// Up to least calls are made at once however slow the queue is. Each quick call
	// allows one more, and each slow one a call less, so that these cannot crowd out others.
	least int

	ctx     context.Context
	cancel  context.CancelFunc
	callers sync.WaitGroup
	failing atomic.Bool
	took    atomic.Int64 // the latest call that worked

	mu           sync.Mutex
	pending      []T
	calling      int
	added, ended int
	// As many entries as had been added at markedAt, the mark, have yet to end.
	mark     int
	markedAt time.Time
}

func newBatcher[T any](s *Setup, doing string, least int, call func(context.Context, []T) []error, again func(T, error) bool) *batcher[T] {
	b := &batcher[T]{Setup: s, doing: doing, least: least, call: call, again: again}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

func (b *batcher[T]) add(entries ...T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = append(b.pending, entries...)
	b.count(len(entries), 0)
	b.hire(b.least)
}

// hire starts as many callers as have a full batch each, up to most.
func (b *batcher[T]) hire(most int) {
	for b.ctx.Err() == nil && b.calling < min(most, b.QueueCalls) && len(b.pending) >= max(b.calling*queue.MaxBatch, 1) {
		b.calling++
		b.callers.Go(b.work)
	}
}

func (b *batcher[T]) count(added, ended int) {
	if b.added, b.ended = b.added+added, b.ended+ended; b.ended >= b.mark {
		b.mark, b.markedAt = b.added, time.Now()
	}
}

func (b *batcher[T]) outstanding() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.added - b.ended
}

// delay is how long the entries that wait have been waiting, at least. One call that hangs while others go on does not count.
func (b *batcher[T]) delay() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended == b.added {
		return 0
	}
	return time.Since(b.markedAt)
}

func (b *batcher[T]) work() {
	failures := 0
	for batch := b.next(0, nil); batch != nil; {
		started := time.Now()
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
		b.failing.Store(len(failed) == size)
		if len(failed) < size {
			failures = 0
			b.took.Store(int64(time.Since(started)))
		} else {
			sleep(b.ctx, b.pause(failures))
			failures++
		}
		batch = b.next(size-len(failed), failed)
	}
}

// next takes back the entries that failed, and returns a batch, or nil to end this caller.
func (b *batcher[T]) next(ended int, failed []T) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count(0, ended)
	b.pending = append(b.pending, failed...)
	slow := time.Duration(b.took.Load()) > policy.SlowCall(b.Retry.Lease)
	if ended > 0 && !slow {
		b.hire(b.calling + 1)
	}
	spare := (b.calling > 1 && len(b.pending) < queue.MaxBatch) || (slow && b.calling > b.least)
	if b.ctx.Err() != nil || len(b.pending) == 0 || spare {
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
