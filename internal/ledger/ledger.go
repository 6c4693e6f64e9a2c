// Package ledger folds a history's records into the state of each delivery,
// and measures them. The same fold serves a live run and a saved one.
package ledger

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// keptExamples bounds the lists that a broken sender could grow without end.
const keptExamples = 1000

// Ledger is not safe for concurrent use.
type Ledger struct {
	Header *history.Header
	Layout *history.Layout
	End    *history.End // nil while the run goes on, and if its history was cut short
	Now    time.Duration
	Notes  []history.Note
	// Disturbances are the chaos steps, in the order in which they began.
	Disturbances []Disturbance
	// Misrouted holds the first attempts that reached an endpoint their event was not for.
	Misrouted      []history.Attempt
	MisroutedCount int

	events     table[eventRow]
	deliveries table[deliveryRow]
	attempts   table[attemptRow]
	eventCount int // one more than the highest event seen
	rowCount   uint32
	endpoints  []endpoint
	live       Counts
	permanent  [600]bool
	stalls     stalls
	letters    letters
	claims     map[int]history.Status // by delivery
	refusals   map[int]string         // by event
}

type endpoint struct {
	active time.Duration // its silence runs from here
	gone   bool
	goneAt time.Duration
	phases [phaseCount]int
}

// New starts the ledger of the history that header opens.
func New(header *history.Header) *Ledger {
	l := &Ledger{Header: header, Layout: header.Layout(), claims: map[int]history.Status{}, refusals: map[int]string{}}
	l.endpoints = make([]endpoint, l.Layout.Endpoints())
	l.letters = newLetters(header)
	for _, status := range header.Promises.Permanent {
		if status > 0 && status < len(l.permanent) {
			l.permanent[status] = true
		}
	}
	return l
}

// Read folds a history file.
func Read(path string) (*Ledger, error) {
	var l *Ledger
	err := history.Read(path, func(record history.Record) error {
		if record.Header == nil {
			return l.Add(record)
		}
		if err := record.Header.Validate(); err != nil {
			return err
		}
		l = New(record.Header)
		return nil
	})
	return l, err
}

// Add folds in one record. Records may come in any order.
func (l *Ledger) Add(record history.Record) error {
	switch {
	case record.Publish != nil:
		return l.addPublish(record.Publish)
	case record.Attempt != nil:
		return l.addAttempt(record.Attempt)
	case record.DeadLetter != nil:
		l.advance(record.DeadLetter.At)
		l.addLetter(*record.DeadLetter)
	case record.Chaos != nil:
		l.addChaos(record.Chaos)
	case record.Stall != nil:
		l.stalls.add(*record.Stall)
	case record.Status != nil:
		return l.addStatus(record.Status)
	case record.Note != nil:
		l.Notes = append(l.Notes, *record.Note)
	case record.End != nil:
		l.End, l.Now = record.End, record.End.At
	default:
		return errors.New("the record is of no known kind")
	}
	return nil
}

func (l *Ledger) advance(to time.Duration) { l.Now = max(l.Now, to) }

func (l *Ledger) planned(event int) bool { return event >= 0 && event < l.Header.Planned }

func (l *Ledger) addPublish(p *history.Publish) error {
	if !l.planned(p.Event) {
		return fmt.Errorf("event %d is not among the %d planned", p.Event, l.Header.Planned)
	}
	l.advance(p.Answered)
	event := l.event(p.Event)
	event.scheduled, event.lag, event.took = p.Scheduled, toMicros(p.Sent-p.Scheduled), toMicros(p.Answered-p.Sent)
	event.id, event.status, event.outcome, event.queued = hashID(p.ID), uint16(p.Status), code(outcomes, p.Outcome), p.Queued
	l.live.addEvent(p.Outcome)
	if p.Error != "" && len(l.refusals) < 100*keptExamples {
		l.refusals[p.Event] = p.Error
	}
	if p.Outcome == history.Accepted || p.Outcome == history.Unknown {
		topic := l.Layout.Route(p.Event)
		for i := range topic.Endpoints {
			l.endpoints[topic.FirstEndpoint+i].stir(p.Answered)
		}
	}
	l.restateEvent(p.Event)
	l.learnID(event.id, p.Event)
	return nil
}

func (l *Ledger) addAttempt(a *history.Attempt) error {
	if a.Endpoint < 0 || a.Endpoint >= len(l.endpoints) {
		return fmt.Errorf("endpoint %d is not among the run's %d", a.Endpoint, len(l.endpoints))
	}
	l.advance(a.Ended)
	endpoint := &l.endpoints[a.Endpoint]
	endpoint.stir(a.Ended + a.RetryAfter)
	if a.Status == http.StatusGone && l.Header.Promises.GoneDisables && !endpoint.gone {
		endpoint.gone, endpoint.goneAt = true, a.Ended
	}
	index, ok := l.delivery(a.Event, a.Endpoint)
	if !ok {
		if l.MisroutedCount++; len(l.Misrouted) < keptExamples {
			l.Misrouted = append(l.Misrouted, *a)
		}
		return nil
	}
	row := packAttempt(a)
	l.link(index, row)
	l.see(a.Event, a.Endpoint)
	l.learnID(row.id, a.Event)
	return nil
}

// link puts an attempt in its delivery's list by arrival. It is recorded when it ends, so it may come late.
func (l *Ledger) link(index int, row attemptRow) {
	delivery := l.deliveries.at(index)
	latest := true
	slot := &delivery.newest
	for *slot != 0 && l.attempts.at(int(*slot)).arrived > row.arrived {
		later := l.attempts.at(int(*slot))
		latest = latest && later.followed
		slot = &later.older
	}
	l.rowCount++
	row.older, *slot = *slot, l.rowCount
	*l.attempts.at(int(l.rowCount)) = row

	attempt := row.unpack()
	delivery.taken = delivery.taken || attempt.Taken()
	if attempt.Followed {
		return
	}
	delivery.attempts++
	l.live.Attempts++
	if latest {
		delivery.refused = l.Refuses(attempt)
		delivery.dead = delivery.dead && l.letters.latest(index) >= attempt.Arrived
	}
}

func (l *Ledger) addStatus(s *history.Status) error {
	index, ok := l.delivery(s.Event, s.Endpoint)
	if !ok {
		return fmt.Errorf("event %d was not for endpoint %d", s.Event, s.Endpoint)
	}
	l.claims[index] = *s
	return nil
}

func (l *Ledger) event(number int) *eventRow {
	l.eventCount = max(l.eventCount, number+1)
	return l.events.at(number)
}

func (l *Ledger) delivery(event, endpoint int) (int, bool) {
	if !l.planned(event) {
		return 0, false
	}
	return l.Layout.Delivery(event, endpoint)
}

// see takes note that the sender has an event, which may make all its deliveries owed.
func (l *Ledger) see(number, endpoint int) {
	event := l.event(number)
	owed := event.owed()
	event.seen = true
	if owed {
		l.restate(number, endpoint)
	} else {
		l.restateEvent(number)
	}
}

func (e *endpoint) stir(at time.Duration) { e.active = max(e.active, at) }

// Refuses reports whether an attempt was answered with a status that the sender promises not to retry.
func (l *Ledger) Refuses(a Attempt) bool {
	return a.Status < len(l.permanent) && l.permanent[a.Status] && !a.Taken()
}

// Marker is the text by which an event can be found in payloads and logs.
func (l *Ledger) Marker(event int) string {
	return string(history.AppendMarker(nil, l.Header.Run, event))
}
