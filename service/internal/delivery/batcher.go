package delivery

import (
	"context"
	"math"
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

	mu      sync.Mutex
	pending []T
	added   []time.Time // of each
	calling int
	inCalls int
	// A call may hang. Entries wait for it only so long, and then get another.
	lastCall time.Time
	overtake *time.Timer
}

func newBatcher[T any](s *Setup, doing string, least int, call func(context.Context, []T) []error, again func(T, error) bool) *batcher[T] {
	b := &batcher[T]{Setup: s, doing: doing, least: least, call: call, again: again}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.overtake = time.AfterFunc(math.MaxInt64, func() { b.add() })
	return b
}

func (b *batcher[T]) overtakeAfter() time.Duration { return policy.SlowCall(b.Retry.Lease) / 4 }

func (b *batcher[T]) add(entries ...T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.push(entries)
	b.addCallers(b.least)
}

func (b *batcher[T]) push(entries []T) {
	now := time.Now()
	for _, entry := range entries {
		b.pending, b.added = append(b.pending, entry), append(b.added, now)
	}
}

// addCallers starts up to most, while there is a full batch for each or the last call is long in coming back.
func (b *batcher[T]) addCallers(most int) {
	for b.ctx.Err() == nil && len(b.pending) > 0 && b.calling < min(most, b.QueueCalls) &&
		(len(b.pending) >= b.calling*queue.MaxBatch || time.Since(b.lastCall) >= b.overtakeAfter()) {
		batch := b.take()
		b.calling++
		b.callers.Go(func() { b.work(batch) })
	}
}

func (b *batcher[T]) take() []T {
	n := min(len(b.pending), queue.MaxBatch)
	batch := slices.Clip(b.pending[:n])
	b.pending, b.added, b.inCalls, b.lastCall = b.pending[n:], b.added[n:], b.inCalls+n, time.Now()
	b.overtake.Reset(b.overtakeAfter())
	return batch
}

func (b *batcher[T]) outstanding() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.pending) + b.inCalls
}

// delay is how far behind the entries are: by how long the first has waited for a call, or the last will take to be through.
func (b *batcher[T]) delay() (delay time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pending) > 0 {
		delay = time.Since(b.added[0])
	}
	if b.calling > 0 {
		calls := 1 + len(b.pending)/(b.calling*queue.MaxBatch)
		delay = max(delay, time.Duration(int64(calls)*b.took.Load()))
	}
	return delay
}

func (b *batcher[T]) work(batch []T) {
	failures := 0
	for batch != nil {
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
		batch = b.next(size, failed)
	}
}

// next takes back the entries that failed, and returns a batch, or nil to end this caller.
func (b *batcher[T]) next(size int, failed []T) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inCalls -= size
	b.push(failed)
	slow := time.Duration(b.took.Load()) > policy.SlowCall(b.Retry.Lease)
	spare := (b.calling > 1 && len(b.pending) < queue.MaxBatch) || (slow && b.calling > b.least)
	if b.ctx.Err() != nil || len(b.pending) == 0 || spare {
		b.calling--
		return nil
	}
	batch := b.take()
	if len(failed) < size && !slow {
		b.addCallers(b.calling + 1)
	}
	return batch
}

// flush waits until all is sent or ctx ends, and returns what was not. Nothing is added after it.
func (b *batcher[T]) flush(ctx context.Context) []T {
	defer context.AfterFunc(ctx, b.cancel)()
	b.callers.Wait()
	b.cancel()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.overtake.Stop()
	return b.pending
}
