package queues

import (
	"context"
	"errors"
	"sync"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/service/queue"
)

// Publisher sends bodies straight to one queue, past the faults and the
// counting. It batches what gathers while earlier calls are under way.
type Publisher struct {
	queue   *queue.SQS
	pending chan publication
	ctx     context.Context
	cancel  context.CancelFunc
	senders sync.WaitGroup
	sent    func()
}

type publication struct {
	body   string
	result chan error
}

// ErrClosed is Publish's answer after Close. Nothing was sent.
var ErrClosed = errors.New("the publisher is closed")

// Publisher opens a queue, by name or URL. Close it before the Set.
func (s *Set) Publisher(ctx context.Context, address string) (*Publisher, error) {
	q, err := s.direct(ctx, address)
	if err != nil {
		return nil, err
	}
	p := &Publisher{queue: q, pending: make(chan publication), sent: func() {}}
	if s.gate != nil && sqsserver.QueueName(address) == s.gate.mainQueue {
		p.sent = func() { s.gate.carried.Store(true) }
	}
	p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	senders := 4
	if s.distant {
		senders = 64
	}
	for range senders {
		p.senders.Go(p.send)
	}
	return p, nil
}

// Publish returns nil once the queue has the body. After queue.ErrRefused or
// ErrClosed it certainly has not; after any other error it may have.
func (p *Publisher) Publish(ctx context.Context, body string) error {
	result := make(chan error, 1)
	select {
	case p.pending <- publication{body, result}:
	case <-p.ctx.Done():
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close ends the calls under way, and waits for them.
func (p *Publisher) Close() {
	p.cancel()
	p.senders.Wait()
}

func (p *Publisher) send() {
	for {
		var first publication
		select {
		case first = <-p.pending:
		case <-p.ctx.Done():
			return
		}
		gathered := p.gather(first)
		batch := make([]queue.Outgoing, len(gathered))
		for i, item := range gathered {
			batch[i].Body = item.body
		}
		errs := p.queue.Send(p.ctx, batch)
		for i, item := range gathered {
			if errs == nil || errs[i] == nil {
				p.sent()
			} else {
				item.result <- errs[i]
			}
			close(item.result)
		}
	}
}

func (p *Publisher) gather(first publication) []publication {
	gathered := append(make([]publication, 0, queue.MaxBatch), first)
	for len(gathered) < queue.MaxBatch {
		select {
		case next := <-p.pending:
			gathered = append(gathered, next)
		default:
			return gathered
		}
	}
	return gathered
}
