package delivery

import (
	"context"
	"errors"
	"time"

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
	// Without a permission, each call is refused and each message comes back: that must show.
	report := func(doing string, errs []error) []error {
		for _, err := range errs {
			if errors.Is(err, queue.ErrRefused) && !errors.Is(err, queue.ErrStaleReceipt) {
				s.queueFailed(doing, err)
				break
			}
		}
		return errs
	}
	const deleting, hiding = "delete messages", "change the visibility of messages"
	remove := func(ctx context.Context, batch []ack) []error {
		receipts := make([]queue.Receipt, len(batch))
		for i, a := range batch {
			receipts[i] = a.receipt
		}
		return report(deleting, q.Delete(ctx, receipts))
	}
	hide := func(ctx context.Context, batch []ack) []error {
		changes := make([]queue.VisibilityChange, len(batch))
		for i, a := range batch {
			changes[i] = queue.VisibilityChange{Receipt: a.receipt, Timeout: max(time.Until(a.until), 0)}
		}
		return report(hiding, q.ChangeVisibility(ctx, changes))
	}
	return &acks{s.Retry.Lease, newBatcher(s, deleting, remove, ack.again), newBatcher(s, hiding, hide, ack.again)}
}

func (a *acks) delete(receipt queue.Receipt) {
	a.deletes.add(ack{receipt: receipt, giveUp: time.Now().Add(a.lease)})
}

// hide keeps a message from workers until a time; one in the past hands it back.
func (a *acks) hide(receipt queue.Receipt, until time.Time, done func()) {
	a.hides.add(ack{receipt, until, time.Now().Add(a.lease), done})
}

func (a *acks) flush(ctx context.Context) {
	a.deletes.flush(ctx)
	a.hides.flush(ctx)
}
