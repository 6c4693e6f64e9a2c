package receiver

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// caller is the sender's side of one request, on whichever server it arrived.
type caller interface {
	headers
	// header is a copy of them all.
	header() http.Header
	// hold waits for a delay, which may be Forever, while it watches the connection.
	hold(wait time.Duration) ending
	reply(answer Answer)
	// seize takes the request's channel for a fault, after which that carries no more requests.
	seize() channel
}

// channel is an HTTP/1 connection, or one stream of an HTTP/2 connection.
type channel interface {
	// stream writes an answer without end, until something ends it. Call stop after drop.
	stream(answer Answer, kind *faultKind) (end ending, stop func())
	drop(answer Answer, kind *faultKind)
}

// ending is how a wait ended.
type ending int

const (
	elapsed  ending = iota
	hungUp          // the sender left
	portShut        // a refuse window began
	closed          // the receiver is closing
)

// perform carries out an answer. It calls record once, with what really
// happened, before the sender can know the result.
func perform(c caller, answer Answer, record func(Answer, ending)) {
	kind, end := kindOf(answer.Fault), elapsed
	if kind.silent() {
		answer.Delay = Forever
	}
	if answer.Delay > 0 {
		end = c.hold(answer.Delay)
	}
	if answer.Dated {
		answer.retryAt = time.Now().Add(answer.RetryAfter + time.Second - 1).Truncate(time.Second)
	}
	// An answer whose delay did not run out has no status, so the event was not taken.
	switch {
	case end == elapsed && kind.replies:
		record(answer, end)
		c.reply(answer)
		return
	case end == elapsed:
	case kind.silent():
		answer = Answer{Fault: answer.Fault}
	case end == portShut:
		answer, kind = Answer{Fault: Refuse}, &refuseFault
	default:
		answer, kind = Answer{}, &noFault
	}

	seized := c.seize()
	if kind.chunk != nil {
		var stop func()
		end, stop = seized.stream(answer, kind)
		defer stop()
	}
	record(answer, end)
	seized.drop(answer, kind)
}

// pour writes a fault's endless body until a write fails or stop is called.
func pour(kind *faultKind, write func([]byte) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() {
		pace := rate.NewLimiter(rate.Every(kind.every), 1)
		for sent := 0; pace.Wait(ctx) == nil && write(kind.chunk(ctx, sent)) == nil; {
			sent++
		}
	})
	return func() {
		cancel()
		writer.Wait()
	}
}
