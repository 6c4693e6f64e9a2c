package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/totals"
)

// story is what happened to one delivery, in order.
type story struct {
	Title    string `json:"title"`            // why it is told
	Check    string `json:"check,omitempty"`  // the check or expectation that it broke
	Detail   string `json:"detail,omitempty"` // how it did
	Event    int    `json:"event"`
	Marker   string `json:"marker"`
	SenderID string `json:"sender_id,omitempty"`
	Group    string `json:"group"`
	Endpoint int    `json:"endpoint"`
	// EndpointID is the sender's.
	EndpointID string       `json:"endpoint_id,omitempty"`
	State      ledger.State `json:"state"`
	Outcome    string       `json:"outcome"`
	Steps      []step       `json:"steps"`
	Faults     []fault      `json:"faults"`
	// Met names the faults, and the receiver's answers other than a plain 2xx.
	Met []string `json:"met"`
}

type stepKind string

const (
	publishStep stepKind = "publish"
	takenStep   stepKind = "taken"
	failedStep  stepKind = "failed"
	deadStep    stepKind = "dead"
	faultStep   stepKind = "fault"
	remarkStep  stepKind = "remark"
)

type step struct {
	At    totals.Seconds `json:"at"`
	Until totals.Seconds `json:"until"`
	Kind  stepKind       `json:"kind"`
	Text  string         `json:"text"`
	// Request is its first line and its headers, for the few that are evidence of a flaw.
	Request []string `json:"request,omitempty"`
}

// mostRequests bounds the story of a sender that never stops retrying.
const mostRequests = 30

func tell(l *ledger.Ledger, chosen check.Story) story {
	d, group := chosen.Delivery, history.Group{Name: "canary"}
	if d.Endpoint != history.Canary {
		group = l.Header.Groups[l.Layout.TopicOf(d.Endpoint).Group]
	}
	s := story{
		Title: chosen.Title, Check: chosen.Check, Detail: chosen.Detail,
		Event: d.Event.Number, Marker: l.Marker(d.Event.Number), SenderID: d.Event.SenderID(), Group: group.Name, Endpoint: d.Endpoint,
		State: d.State, Outcome: outcomeOf(l, d), Steps: []step{}, Faults: []fault{}, Met: []string{},
	}
	if d.Endpoint >= 0 && d.Endpoint < len(l.Header.EndpointIDs) {
		s.EndpointID = l.Header.EndpointIDs[d.Endpoint]
	}
	s.addPublish(d.Event)
	s.addRequests(d.Attempts, "attempt")
	s.addRequests(d.Follows, "followed redirect")
	for _, at := range d.Letters[:min(len(d.Letters), mostRequests)] {
		s.add(deadStep, at, at, "arrived in the dead-letter queue")
	}
	for _, a := range l.Misrouted {
		if a.Event == d.Event.Number && len(s.Steps) < 3*mostRequests {
			s.add(failedStep, a.Arrived, a.Ended, "arrived at "+history.EndpointName(a.Endpoint)+", which it was not for")
		}
	}
	s.addFaults(l, d, group)
	if claim := d.Claim; claim != nil {
		s.add(remarkStep, claim.At, claim.At, fmt.Sprintf("the sender's own record read as %s (%q)", claim.Claim, claim.Value))
	}
	if d.Unsettled() && l.End != nil {
		s.add(remarkStep, l.Now, l.Now, "the run ended, with nothing more from the sender")
		if l.End.Strays > 0 {
			s.add(remarkStep, l.Now, l.Now, "in "+format.Plural(l.End.Strays, "request", "requests")+" no event could be found, so this one may have come in another form")
		}
	}
	slices.SortStableFunc(s.Steps, func(a, b step) int { return cmp.Compare(a.At, b.At) })
	return s
}

func (s *story) add(kind stepKind, at, until time.Duration, text string) {
	s.Steps = append(s.Steps, step{At: totals.InSeconds(at), Until: totals.InSeconds(until), Kind: kind, Text: text})
}

func (s *story) addPublish(e *ledger.Event) {
	if !e.Published {
		return
	}
	text := "published: " + string(e.Outcome)
	if e.Status != 0 {
		text += fmt.Sprintf(" with %d", e.Status)
	}
	text += " after " + format.Duration(e.Answered-e.Sent)
	if lag := e.Sent - e.Scheduled; lag >= 10*time.Millisecond {
		text += ", sent " + format.Duration(lag) + " behind schedule"
	}
	if e.Error != "" {
		text += ": " + e.Error
	}
	s.add(publishStep, e.Sent, e.Answered, text)
}

func (s *story) addRequests(requests []*history.Attempt, name string) {
	for i, a := range requests {
		if i >= mostRequests && i < len(requests)-1 {
			continue
		}
		kind := failedStep
		if a.Taken() {
			kind = takenStep
		}
		if met := "the receiver's " + a.Answer(); (kind == failedStep && a.Status != 0 || a.Fault != "") && !slices.Contains(s.Met, met) {
			s.Met = append(s.Met, met)
		}
		text := fmt.Sprintf("%s %d: %s", name, i+1, describe(a))
		if i > 0 && a.Arrived >= requests[i-1].Ended {
			text += "; " + format.Duration(a.Arrived-requests[i-1].Ended) + " since the last"
		}
		if i > mostRequests {
			text += fmt.Sprintf(" (%s before it are left out)", format.Count(i-mostRequests))
		}
		s.add(kind, a.Arrived, a.Ended, text)
		if a.Shown != nil {
			s.Steps[len(s.Steps)-1].Request = append([]string{a.Shown.Target}, a.Shown.Headers...)
		}
	}
}

func describe(a *history.Attempt) string {
	parts := []string{a.Answer()}
	if took := a.Ended - a.Arrived; took >= time.Millisecond {
		parts[0] += " after " + format.Duration(took)
	}
	if a.RetryAfter > 0 {
		parts = append(parts, "Retry-After "+format.Duration(a.RetryAfter))
	}
	if a.HungUp {
		parts = append(parts, "the sender hung up")
	}
	if a.Signature != "" {
		parts = append(parts, "signature "+string(a.Signature))
	}
	if a.Payload != "" {
		parts = append(parts, "payload "+string(a.Payload))
	}
	if a.Form != "" {
		parts = append(parts, "not well-formed")
	}
	if a.Borrowed {
		parts = append(parts, "answered as the first event of its batch")
	}
	if a.Ignores > 0 {
		parts = append(parts, fmt.Sprint("as before chaos step ", a.Ignores))
	}
	if a.Shown != nil {
		return strings.Join(parts, ", ") + " (" + a.Shown.Difference + ")"
	}
	return strings.Join(parts, ", ")
}

// addFaults adds those that fell between the delivery's first step and its last, or the run's end
// if it never settled, in truth or in the sender's record.
func (s *story) addFaults(l *ledger.Ledger, d *ledger.Delivery, group history.Group) {
	if len(s.Steps) == 0 {
		return
	}
	from, to := s.Steps[0].At, s.Steps[0].Until
	for _, step := range s.Steps {
		from, to = min(from, step.At), max(to, step.Until)
	}
	if d.Unsettled() || d.Claim != nil && d.Claim.Claim == history.ClaimsOpen {
		to = max(to, totals.InSeconds(l.Now))
	}
	s.Faults = faultsDuring(l, []history.Group{group}, from.Duration(), to.Duration())
	// A sender that a fault left broken goes on losing events after it.
	if len(s.Faults) == 0 && d.Unsettled() {
		earlier := faultsDuring(l, nil, 0, from.Duration())
		if earlier = slices.DeleteFunc(earlier, func(f fault) bool { return f.Kind != chaosFault }); len(earlier) > 0 {
			s.Met = append(s.Met, "before it was published, "+earlier[len(earlier)-1].String())
			s.addFaultStep(earlier[len(earlier)-1])
		}
	}
	for _, f := range s.Faults {
		s.Met = append(s.Met, f.String())
		s.addFaultStep(f)
	}
}

func (s *story) addFaultStep(f fault) {
	s.Steps = append(s.Steps, step{At: f.From, Until: f.To, Kind: faultStep, Text: fmt.Sprintf("%s, until %s", f.Label, format.Moment(f.To))})
}

func outcomeOf(l *ledger.Ledger, d *ledger.Delivery) string {
	attempts := format.Plural(len(d.Attempts), "attempt", "attempts")
	switch _, gone := l.GoneAt(max(d.Endpoint, 0)); {
	case d.Event.Reopened:
		return fmt.Sprintf("%s long before; hookforge explain tells that part too", d.State)
	case len(d.Event.Deliveries) == 0:
		return "sent to an endpoint that it was not for"
	case d.State == ledger.Delivered && d.Event.Published:
		return fmt.Sprintf("delivered %s after its scheduled time, with %s", format.Duration(d.Taken.Arrived-d.Event.Scheduled), attempts)
	case d.Waiting:
		return "pending: waiting for a retry, by the sender's own record, after " + attempts
	case d.State == ledger.Rejected && gone && !l.Refuses(d.Last()):
		return "rejected: its endpoint was to get nothing more, after " + attempts
	case d.State == ledger.Rejected:
		return "rejected: refused for good, after " + attempts
	case d.State == ledger.Exhausted && d.Dead:
		return "exhausted: dead-lettered after " + attempts
	case d.State == ledger.Lost && d.Silent != evidence.Yes:
		return fmt.Sprintf("lost: after %s, the sender's own record says that it has finished", attempts)
	case d.State == ledger.Lost:
		return fmt.Sprintf("lost: after %s, the sender was silent for over %s", attempts, format.Duration(l.Header.Promises.RetryWithin))
	case d.State == ledger.NotOwed && !d.Event.Published:
		return "never published"
	case d.State == ledger.NotOwed:
		return fmt.Sprintf("not owed: the publish was %s, and %s followed", d.Event.Outcome, attempts)
	default:
		return fmt.Sprintf("%s after %s", d.State, attempts)
	}
}
