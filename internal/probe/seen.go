package probe

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/receiver"
)

// seen is all that inference goes by.
type seen struct {
	own    target.Plan     // the profile as it was written, under the probe's settings
	passes map[string]bool // the variables that it gives to the sender

	groups     map[string][]delivery
	handshakes map[string]int
	requests   []request
	troubles   []string // why runs were left out of groups
}

type delivery struct {
	*ledger.Delivery
	silence time.Duration // from its last attempt to the end of the run
}

type request struct {
	receiver.Request
	secret    string
	events    []event
	lostQuery bool
}

type event struct {
	marker    string
	published string // the ID that the publish gave, if any
}

func (s *seen) add(r *recording) error {
	events := map[int]*ledger.Event{}
	l, err := ledger.Replay(r.history, func(e *ledger.Event) { events[e.Number] = e })
	if err != nil || l.End.Ending == history.Skipped {
		return err
	}
	for _, got := range r.requests {
		kept := request{Request: got, secret: r.secrets.CanarySecret}
		if got.Endpoint != history.Canary {
			kept.secret = r.secrets.Secrets[got.Endpoint]
			given := r.scenario.Endpoints[l.Layout.TopicOf(got.Endpoint).Group].Query
			kept.lostQuery = !strings.Contains(got.Target, given) && !strings.Contains(got.Target, "/moved/") // a redirect's Location has none
		}
		for _, number := range got.Events {
			if e := events[number]; e != nil {
				kept.events = append(kept.events, event{string(history.AppendMarker(nil, l.Header.Run, number)), e.ID})
			}
		}
		if len(kept.events) > 0 {
			s.requests = append(s.requests, kept)
		}
	}
	// After a crash, what the sender did not do says nothing of its rules.
	for _, note := range l.Notes {
		if note.Inconclusive {
			why, _, _ := strings.Cut(note.Text, "\n")
			s.troubles = append(s.troubles, fmt.Sprintf("the run %q is left out: %s", l.Header.Scenario, strings.TrimSuffix(why, "; its last lines:")))
			return nil
		}
	}
	for number := range l.Header.Planned {
		if e := events[number]; e != nil {
			name, d := l.Header.Groups[e.Group].Name, &e.Deliveries[0]
			s.groups[name] = append(s.groups[name], delivery{d, l.End.At - d.LastSign()})
		}
	}
	for i, count := range l.End.Handshakes {
		s.handshakes[l.Header.Groups[i].Name] = count
	}
	return nil
}

// attempted lists a group's deliveries that arrived at all.
func (s *seen) attempted(group string) (list []delivery) {
	for _, d := range s.groups[group] {
		if len(d.Attempts) > 0 {
			list = append(list, d)
		}
	}
	return list
}

// wait is the time before a retry, counted from 1.
func (d delivery) wait(retry int) time.Duration {
	return d.Attempts[retry].Arrived - d.Attempts[retry-1].Ended
}

func (d delivery) claims(claim history.Claim) bool { return d.Claim != nil && d.Claim.Claim == claim }

// closed is true if the sender itself says that no attempt will follow.
func (d delivery) closed() bool {
	return d.Dead || d.claims(history.ClaimsDead) || d.claims(history.ClaimsDelivered)
}
