package queue

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"time"
)

// Memory is a Queue in this process's memory.
type Memory struct {
	live   *Live[stored]
	policy Description
}

type stored struct {
	id         uint64
	body       string
	attributes map[string]string
	types      map[string]string
}

// NewMemory returns a queue with no redrive policy.
func NewMemory(limits Limits) *Memory {
	return &Memory{live: NewBroker[stored]().NewQueue(limits)}
}

// NewMemoryWithDLQ returns a queue, and the DLQ to which it moves a message
// after maxReceives receives.
func NewMemoryWithDLQ(limits Limits, maxReceives int) (jobs, dlq *Memory) {
	jobs = NewMemory(limits)
	jobs.policy = Description{MaxReceives: maxReceives, DeadLetterTarget: "arn:aws:sqs:memory:000000000000:dlq"}
	dlq = &Memory{live: jobs.live.broker.NewQueue(Limits{Retention: MaxRetention})}
	jobs.live.SetRedrive(dlq.live, maxReceives)
	return jobs, dlq
}

// Send implements Queue.
func (m *Memory) Send(ctx context.Context, batch []Outgoing) []error {
	return m.each(ctx, len(batch), func(core *Core[stored], now time.Duration, i int) error {
		out := batch[i]
		if out.Body == "" || out.size() > MaxBytes || out.Delay > MaxDelay {
			return fmt.Errorf("%w: a message has 1 to %d bytes, and a delay of at most %v", ErrRefused, MaxBytes, MaxDelay)
		}
		core.Send(now, stored{rand.Uint64(), out.Body, maps.Clone(out.Attributes), maps.Clone(out.Types)}, wholeSeconds(out.Delay))
		return nil
	})
}

// Receive implements Queue.
func (m *Memory) Receive(ctx context.Context, limit int, wait, visibility time.Duration) ([]Message, error) {
	if err := checkReceive(limit, wait, visibility); err != nil {
		return nil, err
	}
	received, err := m.live.Receive(ctx, limit, wholeSeconds(wait), wholeSeconds(visibility))
	if len(received) == 0 {
		return nil, err
	}
	messages := make([]Message, len(received))
	for i, r := range received {
		messages[i] = Message{
			ID:         strconv.FormatUint(r.Value.id, 16),
			Body:       r.Value.body,
			Attributes: maps.Clone(r.Value.attributes),
			Receipt:    m.live.Receipt(r.Handle),
			Receives:   r.Receives,
			Types:      maps.Clone(r.Value.types),
		}
	}
	return messages, nil
}

// Delete implements Queue.
func (m *Memory) Delete(ctx context.Context, receipts []Receipt) []error {
	return m.each(ctx, len(receipts), func(core *Core[stored], _ time.Duration, i int) error {
		handle, err := m.live.Handle(receipts[i])
		if err == nil {
			core.Delete(handle)
		}
		return err
	})
}

// ChangeVisibility implements Queue.
func (m *Memory) ChangeVisibility(ctx context.Context, batch []VisibilityChange) []error {
	return m.each(ctx, len(batch), func(core *Core[stored], now time.Duration, i int) error {
		handle, err := m.live.Handle(batch[i].Receipt)
		if err != nil {
			return err
		}
		return core.ChangeVisibility(now, handle, wholeSeconds(batch[i].Timeout))
	})
}

// Describe implements Queue.
func (m *Memory) Describe(ctx context.Context) (Description, error) {
	counts, description := m.live.Counts(), m.policy
	description.Visible, description.InFlight, description.Delayed = counts.Visible, counts.InFlight, counts.Delayed
	return description, ctx.Err()
}

// each applies a batch's entries under one hold of the lock.
func (m *Memory) each(ctx context.Context, entries int, apply func(*Core[stored], time.Duration, int) error) (errs []error) {
	if errs, ok := checkBatch(ctx, entries); !ok {
		return errs
	}
	m.live.Update(func(core *Core[stored], now time.Duration) {
		for i := range entries {
			errs = fail(errs, entries, i, apply(core, now, i))
		}
	})
	return errs
}
