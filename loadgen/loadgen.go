// Package loadgen schedules events, makes their payloads, and has vegeta
// send them: to a sender's HTTP API, or through a Publisher.
//
// The load is open: an event is due at its scheduled time however slowly
// earlier ones were answered, and is recorded with that time.
package loadgen

import (
	"context"
	"net/http"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/hookforge/hookforge/internal/history"
)

// Event is one thing to publish.
type Event struct {
	Number  int
	Topic   int
	Payload []byte // only valid during the call
}

// Answer is what became of a publish.
type Answer struct {
	Outcome Outcome
	Status  int
	ID      string // the sender's ID for the event
	Error   string // the start of the answer or error, unless accepted
}

// API is a sender that takes events over HTTP. It is used from many goroutines at once.
type API interface {
	// Aim fills in the request that publishes an event, and returns the event's ID if the request chooses it.
	Aim(e Event, request *vegeta.Target) (id string)
	// RoundTrip sends a request once, with a timeout of its own. It is vegeta's transport.
	http.RoundTripper
	// Read says what a result means. Failure is its error, of which vegeta keeps only the text.
	Read(result *vegeta.Result, failure error) Answer
}

// Publisher offers events in any other way, such as through a queue, from many
// goroutines at once. It never retries, and bounds each call with a timeout of its own.
type Publisher interface {
	Publish(ctx context.Context, e Event) Answer
}

// The types of a run's history that a user of this package has to name.
type (
	Outcome = history.Outcome
	Clock   = history.Clock
	Group   = history.Group
	Layout  = history.Layout
	Record  = history.Record
	Publish = history.Publish
	Sink    = history.Sink
)

// The outcomes of a publish.
const (
	Accepted = history.Accepted
	Declined = history.Declined
	Unknown  = history.Unknown
	Unsent   = history.Unsent
)

// NewLayout routes events to groups by weight. It takes at least one group,
// each with a positive count and weight.
func NewLayout(groups []Group) *Layout { return history.NewLayout(groups) }
