package queue

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// Broker is the clock and the lock that queues share, so that a message moves
// to its DLQ in one step.
type Broker[T any] struct {
	mu    sync.Mutex
	epoch time.Time
}

// NewBroker returns a broker for messages of type T.
func NewBroker[T any]() *Broker[T] { return &Broker[T]{epoch: time.Now()} }

// Time turns a time on the broker's clock, such as Received.Sent, into a date.
func (b *Broker[T]) Time(at time.Duration) time.Time { return b.epoch.Add(at) }

// Counts counts several queues at one instant.
func (b *Broker[T]) Counts(queues ...*Live[T]) []Counts {
	now := b.lock()
	defer b.mu.Unlock()
	counts := make([]Counts, len(queues))
	for i, q := range queues {
		counts[i] = q.core.Counts(now)
	}
	return counts
}

func (b *Broker[T]) lock() (now time.Duration) {
	b.mu.Lock()
	return time.Since(b.epoch)
}

// Live is a Core on the real clock, with long polls, safe for concurrent use.
// It runs no goroutine, so it needs no closing.
type Live[T any] struct {
	broker      *Broker[T]
	core        *Core[T]
	deadLetters *Live[T]
	tag         uint64 // tells this queue's receipts from another's
	polls       []*poll[T]
	alarm       *time.Timer
	onRepeat    func() // of a loosened queue
}

type poll[T any] struct {
	limit      int
	visibility time.Duration
	answer     chan []Received[T]
}

// NewQueue returns an empty queue.
func (b *Broker[T]) NewQueue(limits Limits) *Live[T] {
	return &Live[T]{broker: b, core: NewCore[T](limits), tag: rand.Uint64()}
}

// Update runs change on the queue's core, under the lock, and then answers the
// long polls that it has satisfied.
func (q *Live[T]) Update(change func(core *Core[T], now time.Duration)) {
	now := q.broker.lock()
	defer q.broker.mu.Unlock()
	change(q.core, now)
	q.answerPolls(now)
}

// SetRedrive is Core.SetRedrive, for another queue of the same broker.
func (q *Live[T]) SetRedrive(deadLetters *Live[T], maxReceives int) {
	q.Update(func(core *Core[T], _ time.Duration) {
		q.deadLetters = deadLetters
		if deadLetters == nil {
			core.SetRedrive(nil, 0)
		} else {
			core.SetRedrive(deadLetters.core, maxReceives)
		}
	})
}

// Counts counts the queue's messages.
func (q *Live[T]) Counts() Counts { return q.broker.Counts(q)[0] }

// Receive waits up to wait for a message, and returns up to limit of them.
func (q *Live[T]) Receive(ctx context.Context, limit int, wait, visibility time.Duration) ([]Received[T], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p := &poll[T]{limit, visibility, make(chan []Received[T], 1)}
	q.Update(func(*Core[T], time.Duration) { q.polls = append(q.polls, p) })
	if len(p.answer) == 0 && wait > 0 {
		timeout := time.NewTimer(wait)
		defer timeout.Stop()
		select {
		case messages := <-p.answer:
			return messages, nil
		case <-timeout.C:
		case <-ctx.Done():
		}
	}
	if len(p.answer) == 0 {
		q.Update(func(*Core[T], time.Duration) {
			q.polls = slices.DeleteFunc(q.polls, func(other *poll[T]) bool { return other == p })
		})
	}
	select {
	case messages := <-p.answer:
		return messages, nil
	default:
		return nil, ctx.Err()
	}
}

// answerPolls hands visible messages to the polls in the order they came, and
// sets the alarm for those that must wait on.
func (q *Live[T]) answerPolls(now time.Duration) {
	var redriven uint64
	if q.deadLetters != nil {
		redriven = q.deadLetters.core.lastSeq
	}
	for len(q.polls) > 0 {
		p := q.polls[0]
		var messages []Received[T]
		if q.core.chance == nil {
			messages = q.take(now, p.limit, p.visibility)
		} else {
			messages = q.takeLoosely(now, p.limit, p.visibility)
		}
		if len(messages) == 0 {
			break
		}
		p.answer <- messages
		q.polls = slices.Delete(q.polls, 0, 1)
	}
	q.setAlarm(now)
	if q.deadLetters != nil && q.deadLetters.core.lastSeq != redriven {
		q.deadLetters.answerPolls(now)
	}
}

func (q *Live[T]) take(now time.Duration, limit int, visibility time.Duration) []Received[T] {
	var messages []Received[T]
	for len(messages) < limit {
		// Even with no visibility timeout, one receive must not take a message twice.
		message, ok := q.core.Receive(now, max(visibility, time.Nanosecond))
		if !ok {
			break
		}
		if messages == nil {
			messages = make([]Received[T], 0, min(limit, 1+len(q.core.ready.items)))
		}
		messages = append(messages, message)
	}
	return messages
}

func (q *Live[T]) setAlarm(now time.Duration) {
	at, ok := q.core.NextWake()
	switch needed := ok && len(q.polls) > 0; {
	case needed && q.alarm == nil:
		q.alarm = time.AfterFunc(at-now, func() { q.Update(func(*Core[T], time.Duration) {}) })
	case needed:
		q.alarm.Reset(at - now)
	case q.alarm != nil:
		q.alarm.Stop()
	}
}

const (
	receiptBytes = 24
	receiptChars = receiptBytes / 3 * 4
)

// Receipt writes a handle of this queue as text.
func (q *Live[T]) Receipt(h Handle) Receipt {
	var raw [receiptBytes]byte
	var text [receiptChars]byte
	binary.BigEndian.PutUint64(raw[0:], q.tag)
	binary.BigEndian.PutUint64(raw[8:], h.seq)
	binary.BigEndian.PutUint32(raw[16:], uint32(h.slot))
	binary.BigEndian.PutUint32(raw[20:], uint32(h.receives))
	// The standard alphabet has no dash, which a command line would take for a flag.
	base64.StdEncoding.Encode(text[:], raw[:])
	return Receipt(text[:])
}

// Handle reads a receipt back, or returns ErrBadReceipt.
func (q *Live[T]) Handle(receipt Receipt) (Handle, error) {
	if len(receipt) != receiptChars {
		return Handle{}, ErrBadReceipt
	}
	var raw [receiptBytes]byte
	n, err := base64.StdEncoding.Decode(raw[:], []byte(receipt))
	if err != nil || n != receiptBytes || binary.BigEndian.Uint64(raw[0:]) != q.tag {
		return Handle{}, ErrBadReceipt
	}
	return Handle{
		seq:      binary.BigEndian.Uint64(raw[8:]),
		slot:     int32(binary.BigEndian.Uint32(raw[16:])),
		receives: int32(binary.BigEndian.Uint32(raw[20:])),
	}, nil
}
