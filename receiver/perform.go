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
	end := elapsed
	if answer.Fault == Timeout {
		answer.Delay = Forever
	}
	if answer.Delay > 0 {
		end = c.hold(answer.Delay)
	}
	if end != elapsed {
		answer = cutShort(answer, end)
	} else if answer.Fault == "" || answer.Fault == Redirect {
		record(answer, end)
		c.reply(answer)
		return
	}

	connection := c.seize()
	if connection == nil {
		record(answer, end)
		return
	}
	if answer.Fault == Drip || answer.Fault == Flood {
		stop := connection.stream(answer)
		defer stop()
		end = connection.watch(Forever)
	}
	record(answer, end)
	connection.drop(answer.Fault)
}

// cutShort is what is left of an answer whose delay did not run out: no status, so the event was not taken.
func cutShort(answer Answer, end ending) Answer {
	switch {
	case answer.Fault == Timeout:
		return Answer{Fault: Timeout}
	case end == portShut:
		return Answer{Fault: Refuse}
	}
	return Answer{}
}
