// Package history defines what a run records, and the file that holds it.
//
// Every time in a record is a time.Duration since the load began, on the
// harness's monotonic clock, and is written in nanoseconds. Records hold
// no secrets, and of a payload at most the few bytes that arrived changed.
package history

import (
	"cmp"
	"fmt"
	"time"
)

// Record is one line of a history. Exactly one field is set.
type Record struct {
	Header     *Header     `json:"header,omitempty"`
	Publish    *Publish    `json:"publish,omitempty"`
	Attempt    *Attempt    `json:"attempt,omitempty"`
	DeadLetter *DeadLetter `json:"dead_letter,omitempty"`
	Chaos      *Chaos      `json:"chaos,omitempty"`
	Stall      *Stall      `json:"stall,omitempty"`
	Repeat     *Repeat     `json:"repeat,omitempty"`
	Hurry      *Hurry      `json:"hurry,omitempty"`
	Status     *Status     `json:"status,omitempty"`
	Note       *Note       `json:"note,omitempty"`
	End        *End        `json:"end,omitempty"`
}

// Sink takes records from any goroutine, and owns them afterwards.
type Sink func(Record)

// Outcome is what became of a publish.
type Outcome string

const (
	Accepted Outcome = "accepted" // 2xx
	Declined Outcome = "declined" // 4xx, or no byte was sent
	Unknown  Outcome = "unknown"  // anything else: the sender may have kept it
	Unsent   Outcome = "unsent"   // the harness itself could not send it
)

// Publish is one event offered to the sender. An event that the generator
// never got to has no record.
type Publish struct {
	Event     int           `json:"event"`
	Scheduled time.Duration `json:"scheduled"`
	Sent      time.Duration `json:"sent"`
	Answered  time.Duration `json:"answered"`
	Outcome   Outcome       `json:"outcome"`
	Status    int           `json:"status,omitempty"`
	ID        string        `json:"id,omitempty"`     // the sender's ID for the event
	Queued    bool          `json:"queued,omitempty"` // it was late because every worker was waiting for the sender
	Error     string        `json:"error,omitempty"`  // the start of the answer or error, unless accepted
}

// Fault is a way for the receiver to misbehave other than by its status.
type Fault string

// Flaw says what was wrong with a signature or payload. Empty means nothing was.
type Flaw string

const (
	Missing Flaw = "missing"
	Wrong   Flaw = "wrong"
)

// Defect is what was wrong with a request's form. Empty means nothing was.
type Defect string

const (
	NoContentType Defect = "no-content-type"
	ChangedURL    Defect = "changed-url"
)

// Shown is the evidence of a flaw or a defect, which only a run's first few carry.
type Shown struct {
	Target     string   `json:"target"`     // the method, path and query
	Headers    []string `json:"headers"`    // as "Name: value"
	Difference string   `json:"difference"` // from what was due
}

// Attempt is one event in a request that reached the receiver, recorded when that ends.
// The attempts of one request differ only in Event, Number, Place, Borrowed, ID, Payload and Shown.
type Attempt struct {
	Event    int           `json:"event"`
	Number   int           `json:"number,omitempty"` // among its delivery's, by arrival, where the receiver has rules
	Endpoint int           `json:"endpoint"`         // Canary at the canary's URL
	Arrived  time.Duration `json:"arrived"`
	// Ended is read just before the answer is written or the connection is
	// dropped, so the sender cannot have known the result earlier. For an
	// answer that never ends, it is when the sender was seen to hang up.
	Ended time.Duration `json:"ended"`
	// Status is what the receiver decided, or 0 if it never got that far.
	// A 2xx means that it took the event, even if the answer was then lost.
	Status     int           `json:"status,omitempty"`
	Fault      Fault         `json:"fault,omitempty"`
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	HungUp     bool          `json:"hung_up,omitempty"`  // the sender left first
	Followed   bool          `json:"followed,omitempty"` // it came to a redirect's Location
	ID         string        `json:"id,omitempty"`       // the event ID that it carried
	Signed     int64         `json:"signed,omitempty"`   // its signature's timestamp, in Unix seconds
	Signature  Flaw          `json:"signature,omitempty"`
	Payload    Flaw          `json:"payload,omitempty"`
	Form       Defect        `json:"form,omitempty"`
	Shown      *Shown        `json:"shown,omitempty"`

	Interim int  `json:"interim,omitempty"` // a status that was sent ahead of the answer
	Dated   bool `json:"dated,omitempty"`   // RetryAfter was sent as a date
	Place   int  `json:"place,omitempty"`   // among the events of its request, from 0
	// Borrowed says that the answer was the first event's, and that the rules have another for this one.
	Borrowed bool `json:"borrowed,omitempty"`
	// Ignores is the chaos step, counted from 1, whose change of the endpoint the request does not follow.
	Ignores int `json:"ignores,omitempty"`

	AnswerTraits
}

// Taken reports whether the receiver took the event, whatever the sender then learned.
func (a *Attempt) Taken() bool { return a.Status/100 == 2 && (!a.Followed || a.Payload != Missing) }

// Answer says in a few words what the attempt met.
func (a *Attempt) Answer() string {
	switch {
	case a.Status == 0:
		return cmp.Or(string(a.Fault), "no answer")
	case a.Fault == "" && a.Interim != 0:
		return fmt.Sprintf("%d (after a %d)", a.Status, a.Interim)
	case a.Fault == "":
		return fmt.Sprint(a.Status)
	default:
		return fmt.Sprintf("%d (%s)", a.Status, a.Fault)
	}
}

// DeadLetter is one arrival in the DLQ, known only by the sender's IDs.
type DeadLetter struct {
	At         time.Duration `json:"at"`
	EventID    string        `json:"event_id,omitempty"`
	EndpointID string        `json:"endpoint_id,omitempty"`
	Event      *int          `json:"event,omitempty"` // set if the letter held the marker
}

// Subject is what a chaos step acts on.
type Subject string

const (
	Service Subject = "service"
	Queue   Subject = "queue"
	Link    Subject = "link"
	Command Subject = "run"

	Endpoints Subject = "endpoints"
)

// Chaos is recorded twice for each step: before it is done, and, with
// Recovered set, once it is undone and the sender is ready again.
type Chaos struct {
	Step      int           `json:"step"`
	Subject   Subject       `json:"subject"`
	Action    string        `json:"action"`
	Replica   int           `json:"replica,omitempty"` // from 1; 0 is all
	Process   string        `json:"process,omitempty"` // of a sender with several; empty is all
	Group     string        `json:"group,omitempty"`   // whose endpoints it changes
	Link      string        `json:"link,omitempty"`    // which it breaks; empty is all
	Aimed     bool          `json:"aimed,omitempty"`   // at a moment between requests, which it met
	At        time.Duration `json:"at"`
	Recovered bool          `json:"recovered,omitempty"`
	Affected  int           `json:"affected,omitempty"` // what a fault of the queue or a link touched
	Error     string        `json:"error,omitempty"`    // why it could not be done or undone
	StepTraits
}

// Stall is a span in which the harness did not run, or in which something else kept a caller waiting.
type Stall struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
	Of   Subject       `json:"of,omitempty"` // empty for the harness
}

// Repeat is a message that the queue, of its own accord, gave to two receives.
// Only the sender knows which deliveries the message stood for.
type Repeat struct {
	At time.Duration `json:"at"` // of the first receive
}

// Hurry is one use of the profile's steps that make waiting retries due.
type Hurry struct {
	From  time.Duration `json:"from"`
	To    time.Duration `json:"to"`
	Error string        `json:"error,omitempty"`
}

// Claim is the sender's own account of a delivery.
type Claim string

const (
	ClaimsDelivered Claim = "delivered"
	ClaimsDead      Claim = "dead"
	ClaimsWaiting   Claim = "waiting"    // for a retry that it has scheduled
	ClaimsOpen      Claim = "open"       // any other value, or no record at all
	ClaimUnreadable Claim = "unreadable" // the request for it failed
)

// Status is the last reading of the sender's record of one delivery.
type Status struct {
	Event    int           `json:"event"`
	Endpoint int           `json:"endpoint"`
	At       time.Duration `json:"at"`
	Claim    Claim         `json:"claim"`
	Value    string        `json:"value,omitempty"` // as the sender put it
}

// Note is something that a reader of the run should know.
type Note struct {
	At           time.Duration `json:"at"`
	Text         string        `json:"text"`
	Inconclusive bool          `json:"inconclusive,omitempty"` // it casts doubt on the run
	// MissedLetters says that the DLQ could not be watched, so that a missing letter proves nothing.
	MissedLetters bool `json:"missed_letters,omitempty"`
}

// Ending is why a run ended.
type Ending string

const (
	Drained     Ending = "drained"
	DrainLimit  Ending = "drain-limit"
	Interrupted Ending = "interrupted"
	SetupFailed Ending = "setup-failed"
	Skipped     Ending = "skipped"
)

// End closes a history. One without it was cut short.
type End struct {
	At     time.Duration `json:"at"`
	Ending Ending        `json:"ending"`
	Reason string        `json:"reason,omitempty"`

	Connections []int  `json:"connections,omitempty"`     // that carried an attempt, by group
	Concurrency []int  `json:"max_concurrency,omitempty"` // the most requests open at one endpoint, by group
	Handshakes  []int  `json:"handshakes,omitempty"`      // begun at a certificate that should be refused, by group
	Leaks       []Leak `json:"leaks,omitempty"`           // at the endpoints with the most
	Strays      int    `json:"strays,omitempty"`          // requests without this run's marker
	Open        int    `json:"open,omitempty"`            // requests that the end of the run cut off
	SQSRequests *int   `json:"sqs_requests,omitempty"`
	MaxInFlight *int   `json:"max_in_flight,omitempty"` // messages, where the queue can tell

	Harness *Usage `json:"harness,omitempty"` // absent when runs shared the process
	Sender  *Usage `json:"sender,omitempty"`  // absent unless the harness started it

	Outlook *Outlook `json:"outlook,omitempty"` // only in a forecast
}

// Leak counts an endpoint's connections that were still open at the end, although
// the sender had passed them over: it opened a new one while they had long lain idle.
type Leak struct {
	Endpoint    int           `json:"endpoint"`
	Connections int           `json:"connections"`
	Event       int           `json:"event"` // the last that the oldest of them carried
	Since       time.Duration `json:"since"` // when that was answered
}

// Usage is what a process, or all replicas together, used from the start of the load.
type Usage struct {
	CPU        time.Duration `json:"cpu"`
	PeakMemory int64         `json:"peak_memory"`
}
