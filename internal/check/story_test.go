package check_test

import (
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// story writes one event's records by hand. Its times count from the event's publish.
type story struct {
	event, endpoint int
	start           time.Duration
	published       *history.Publish
	records         []history.Record
}

func newStory(event, endpoint int, start time.Duration) *story {
	s := &story{event: event, endpoint: endpoint, start: start}
	s.published = &history.Publish{
		Event: event, Scheduled: start, Sent: start, Answered: start + ms, Outcome: history.Accepted, Status: 202, ID: eventID(event),
	}
	s.records = []history.Record{{Publish: s.published}}
	return s
}

// try adds an attempt that is answered at once.
func (s *story) try(at time.Duration, status int) *history.Attempt {
	a := &history.Attempt{
		Event: s.event, Endpoint: s.endpoint, Arrived: s.start + at, Ended: s.start + at + ms, Status: status,
		ID: eventID(s.event), Signed: 1_700_000_000 + int64((s.start+at)/sec),
	}
	s.records = append(s.records, history.Record{Attempt: a})
	return a
}

// tries adds attempts that all get one status.
func (s *story) tries(status int, times ...time.Duration) {
	for _, at := range times {
		s.try(at, status)
	}
}

// exhaust uses up the four attempts of fullStyle, on schedule. The last is at 5.3s.
func (s *story) exhaust() { s.tries(500, 0, 1100*ms, 3200*ms, 5300*ms) }

func (s *story) letter(at time.Duration) *history.DeadLetter {
	letter := &history.DeadLetter{At: s.start + at, EventID: eventID(s.event), EndpointID: endpointID(s.endpoint)}
	s.records = append(s.records, history.Record{DeadLetter: letter})
	return letter
}

func (s *story) says(claim history.Claim) *history.Status {
	status := &history.Status{Event: s.event, Endpoint: s.endpoint, At: s.start + 60*sec, Claim: claim, Value: string(claim)}
	s.records = append(s.records, history.Record{Status: status})
	return status
}

func (s *story) refuse(outcome history.Outcome, status int) {
	s.published.Outcome, s.published.Status, s.published.ID = outcome, status, ""
}

func (s *story) stall(from, to time.Duration) {
	s.records = append(s.records, history.Record{Stall: &history.Stall{From: s.start + from, To: s.start + to}})
}

func (s *story) repeat(at time.Duration) {
	s.records = append(s.records, history.Record{Repeat: &history.Repeat{At: s.start + at}})
}

// chaos adds a step that was done and undone.
func (s *story) chaos(subject history.Subject, action string, from, to time.Duration) *history.Chaos {
	began := history.Chaos{Step: 100 + len(s.records), Subject: subject, Action: action, At: s.start + from}
	ended := began
	ended.At, ended.Recovered, ended.Affected = s.start+to, true, 1
	s.records = append(s.records, history.Record{Chaos: &began}, history.Record{Chaos: &ended})
	return &ended
}

func (s *story) kill(from, to time.Duration) { s.chaos(history.Service, "kill", from, to) }
func (s *story) stop(from, to time.Duration) { s.chaos(history.Service, "stop", from, to) }
