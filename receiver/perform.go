package receiver

import "time"

// caller is the sender's side of one request, on whichever server it arrived.
type caller interface {
	// hold waits for a delay, which may be Forever, while it watches the connection.
	hold(wait time.Duration) ending
	reply(answer Answer)
	// seize takes the connection for a fault, after which it carries no more requests.
	// It returns nil if there is none to take.
	seize() *link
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

	connection := c.seize()
	if connection == nil {
		record(answer, end)
		return
	}
	if kind.chunk != nil {
		stop := connection.stream(answer, kind)
		defer stop()
		end = connection.watch(Forever)
	}
	record(answer, end)
	connection.drop(answer, kind)
}
