package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// ack is a deletion or a change of visibility. A failed one is repeated for one
// lease; after that the message has come back anyway, and the store decides again.
type ack struct {
	receipt queue.Receipt
	until   time.Time // the end of the visibility timeout
	giveUp  time.Time
	done    func() // or nil
}

func (a ack) again(err error) bool {
	if err != nil && !errors.Is(err, queue.ErrRefused) && time.Now().Before(a.giveUp) {
		return true
	}
	if a.done != nil {
		a.done()
	}
	return false
}

// acks settles the messages of one queue.
type acks struct {
	lease          time.Duration
	deletes, hides *batcher[ack]
}

func newAcks(s *Setup, q queue.Queue) *acks {
	remove := func(ctx context.Context, batch []ack) []error {
		receipts := make([]queue.Receipt, len(batch))
		for i, a := range batch {
			receipts[i] = a.receipt
		}
		return q.Delete(ctx, receipts)
	}
	hide := func(ctx context.Context, batch []ack) []error {
		changes := make([]queue.VisibilityChange, len(batch))
		for i, a := range batch {
			changes[i] = queue.VisibilityChange{Receipt: a.receipt, Timeout: max(time.Until(a.until), 0)}
		}
		return q.ChangeVisibility(ctx, changes)
	}
	return &acks{
		lease:   s.Retry.Lease,
		deletes: newBatcher(s, "delete messages", s.QueueCalls, remove, ack.again),
		hides:   newBatcher(s, "change the visibility of messages", s.QueueCalls, hide, ack.again),
	}
}

func (a *acks) delete(receipt queue.Receipt) {
	a.deletes.add(ack{receipt: receipt, giveUp: time.Now().Add(a.lease)})
}

// hide keeps a message from workers for a time, rounded up to whole seconds. With none it hands the message back.
func (a *acks) hide(receipt queue.Receipt, wait time.Duration, done func()) {
	now := time.Now()
	a.hides.add(ack{receipt, now.Add(wait), now.Add(a.lease), done})
}

// behind reports whether acknowledgements take so long that leases may end before them.
func (a *acks) behind() bool {
	return max(a.deletes.delay(), a.hides.delay()) > policy.SlowCall(a.lease)
}

// longRoundTrip is more than a call takes, as the queue is now, unless it waits for messages.
func (a *acks) longRoundTrip() time.Duration {
	return 3*time.Duration(max(a.deletes.took.Load(), a.hides.took.Load())) + 10*time.Millisecond
}

func (a *acks) flush(ctx context.Context) {
	a.deletes.flush(ctx)
	a.hides.flush(ctx)
}
