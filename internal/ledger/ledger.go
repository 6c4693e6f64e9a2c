// Package ledger joins a history's records into one case for each delivery, and says where each ended.
//
// It is a stream: an event whose deliveries have long settled is closed, handed on and forgotten.
// The same fold serves a live run and a saved one.
package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
)

// keptMisrouted bounds a list that a broken sender could grow without end.
const keptMisrouted = 1000

// Ledger is not safe for concurrent use.
type Ledger struct {
	*evidence.Run
	Layout *history.Layout
	End    *history.End // nil while the run goes on, and if its history was cut short
	Notes  []history.Note
	// Misrouted holds the first attempts that reached an endpoint their event was not for.
	Misrouted      []*history.Attempt
	MisroutedCount int

	open      map[int]*Event
	closing   closing
	endpoints []endpoint
	live      live
	letters   letters
	ids       ids
	permanent [600]bool
	reading   evidence.Reading // memory to reuse
}

// New starts the ledger of the history that header opens. It passes each event that it closes to closed.
func New(header *history.Header, closed func(*Event)) *Ledger {
	l := &Ledger{
		Run: evidence.New(header), Layout: header.Layout(), open: map[int]*Event{},
		closing: newClosing(closed), letters: newLetters(header), ids: ids{events: map[idKey]int{}},
	}
	l.endpoints = make([]endpoint, l.Layout.Endpoints())
	for _, group := range header.Groups {
		if group.Certificate != "" {
			l.release(group.Name, 0)
		}
	}
	for _, status := range header.Promises.Permanent {
		if status > 0 && status < len(l.permanent) {
			l.permanent[status] = true
		}
	}
	return l
}

// Add folds in one record, and keeps it. Records may come in any order, as long as none is over a second late once events close.
func (l *Ledger) Add(record history.Record) error {
	if err := l.Run.Add(record); err != nil {
		return err
	}
	switch {
	case record.Publish != nil:
		return l.addPublish(record.Publish)
	case record.Attempt != nil:
		return l.addAttempt(record.Attempt)
	case record.DeadLetter != nil:
		l.addLetter(record.DeadLetter)
	case record.Status != nil:
		return l.addStatus(record.Status)
	case record.Chaos != nil && record.Chaos.Releases:
		l.release(record.Chaos.Group, record.Chaos.At)
	case record.Stall != nil:
		l.closing.noteStall(record.Stall)
	case record.Note != nil:
		l.Notes = append(l.Notes, *record.Note)
		l.letters.missed = l.letters.missed || record.Note.MissedLetters
	case record.End != nil:
		l.End = record.End
	case record == history.Record{}:
		return errors.New("the record is of no known kind")
	}
	return nil
}

func (l *Ledger) planned(event int) bool { return event >= 0 && event < l.Header.Planned }

// event opens a planned event at its first record. It is nil once that has closed.
func (l *Ledger) event(number int) *Event {
	e := l.open[number]
	if e == nil && number >= l.closing.published {
		e = l.newEvent(number)
		l.open[number] = e
		l.closing.watch(e)
	}
	return e
}

func (l *Ledger) addPublish(p *history.Publish) error {
	if !l.planned(p.Event) {
		return fmt.Errorf("event %d is not among the %d planned", p.Event, l.Header.Planned)
	}
	if !slices.Contains([]history.Outcome{history.Accepted, history.Declined, history.Unknown, history.Unsent}, p.Outcome) {
		return fmt.Errorf("%q is not an outcome of a publish", p.Outcome)
	}
	e := l.event(p.Event)
	if e == nil || e.Published {
		return fmt.Errorf("event %d is published twice", p.Event)
	}
	e.Publish, e.Published = p, true
	l.live.AddEvent(p.Outcome)
	l.restateAll(e)
	l.learnID(e, p.ID)
	l.closeOldEvents()
	return nil
}

func (l *Ledger) addAttempt(a *history.Attempt) error {
	if a.Endpoint < history.Canary || a.Endpoint >= len(l.endpoints) {
		return fmt.Errorf("endpoint %d is not among the run's %d", a.Endpoint, len(l.endpoints))
	}
	if a.Status == http.StatusGone && l.Header.Promises.GoneDisables && a.Endpoint != history.Canary {
		l.disable(&l.endpoints[a.Endpoint], a.Ended)
	}
	if !l.isFor(a.Event, a.Endpoint) {
		if l.MisroutedCount++; len(l.Misrouted) < keptMisrouted {
			l.Misrouted = append(l.Misrouted, a)
		}
		return nil
	}
	if !a.Followed {
		l.live.Attempts++
	}
	e := l.event(a.Event)
	if e == nil {
		l.addLateAttempt(a)
		return nil
	}
	d := e.At(a.Endpoint)
	d.add(a)
	l.see(d)
	l.learnID(e, a.ID)
	l.compareID(d, a)
	if len(e.unnamed) > 0 {
		l.letters.stale[e] = true
	}
	return nil
}

// add keeps requests in the order of their arrival. They are recorded when they end, so one may come late.
func (d *Delivery) add(a *history.Attempt) {
	requests := &d.Attempts
	if a.Followed {
		requests = &d.Follows
	}
	at := len(*requests)
	for at > 0 && cmp.Or(cmp.Compare((*requests)[at-1].Arrived, a.Arrived), cmp.Compare((*requests)[at-1].Ended, a.Ended)) > 0 {
		at--
	}
	*requests = slices.Insert(*requests, at, a)
	if a.Taken() && (d.Taken == nil || a.Arrived < d.Taken.Arrived) {
		d.Taken = a
	}
}

func (l *Ledger) addStatus(s *history.Status) error {
	if !l.isFor(s.Event, s.Endpoint) {
		return fmt.Errorf("event %d was not for endpoint %d", s.Event, s.Endpoint)
	}
	e := l.event(s.Event)
	if e == nil {
		return fmt.Errorf("the status of event %d was read, although it is not in the run's sample", s.Event)
	}
	e.At(s.Endpoint).Claim = s
	return nil
}

func (l *Ledger) isFor(event, endpoint int) bool {
	if !l.planned(event) {
		return false
	}
	_, owed := l.Layout.Delivery(event, endpoint)
	return owed
}

// see takes note that the sender has a delivery's event, which may make all its deliveries owed.
func (l *Ledger) see(d *Delivery) {
	e := d.Event
	if owed := e.owed(); !e.seen {
		e.seen = true
		if !e.Published {
			e.Publish = unanswered
		}
		if !owed {
			l.restateAll(e)
		}
	}
	l.restate(d)
}

// Refuses reports whether an attempt was answered with a status that the sender promises not to retry.
func (l *Ledger) Refuses(a *history.Attempt) bool {
	return a != nil && a.Status > 0 && a.Status < len(l.permanent) && l.permanent[a.Status] && !a.Taken()
}

// Marker is the text by which an event can be found in payloads and logs.
func (l *Ledger) Marker(event int) string {
	return string(history.AppendMarker(nil, l.Header.Run, event))
}
