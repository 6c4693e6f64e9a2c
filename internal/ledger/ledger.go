// Package ledger folds a history's records into the state of each delivery,
// and measures them. The same fold serves a live run and a saved one.
package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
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
	rowCount   uint32
	records    int
	shapes     shapes
	endpoints  []endpoint
	active     time.Duration   // the latest of all endpoints
	phases     [phaseCount]int // as they count, with gone endpoints taken into account
	live       Counts
	permanent  [600]bool
	shut       [][]Span // by group
	spans      chaosSpans
	stalls     stalls
	spells     stalls
	longSpells spanSet
	repeats    spanSet
	// slowAccepts are the publishes that the sender took longer than Patience to accept.
	slowAccepts spanSet
	ids         idIndex
	letters     letters
	claims      map[int]history.Status // by delivery
	refusals    map[int]string         // by event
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
	l.letters, l.shut, l.shapes.numbers = newLetters(header), shutSpans(header.Groups), map[shape]uint32{}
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
	if l != nil {
		l.catchUp()
	}
	return l, err
}

// catchUp does the work that Add puts off, so that reading a finished ledger writes nothing to it.
func (l *Ledger) catchUp() {
	l.dealUnnamed()
	l.chaos()
}

// Add folds in one record. Records may come in any order.
func (l *Ledger) Add(record history.Record) error {
	l.records++
	if l.End != nil {
		l.reconsider()
	}
	switch {
	case record.Publish != nil:
		return l.addPublish(record.Publish)
	case record.Attempt != nil:
		return l.addAttempt(record.Attempt)
	case record.DeadLetter != nil:
		return l.addLetter(*record.DeadLetter)
	case record.Chaos != nil:
		return l.addChaos(record.Chaos)
	case record.Stall != nil:
		return l.addStall(*record.Stall)
	case record.Repeat != nil:
		l.repeats.add(Span{record.Repeat.At, record.Repeat.At})
		return l.advance(record.Repeat.At)
	case record.Status != nil:
		return l.addStatus(record.Status)
	case record.Note != nil:
		l.Notes = append(l.Notes, *record.Note)
		l.letters.missed = l.letters.missed || record.Note.MissedLetters
		return nil
	case record.End != nil:
		l.End = record.End
		l.reconsider()
		l.catchUp()
		return l.advance(record.End.At)
	default:
		return errors.New("the record is of no known kind")
	}
}

func (l *Ledger) advance(times ...time.Duration) error {
	for _, at := range times {
		if at.Abs() > history.LongestTime {
			return fmt.Errorf("the time %v lies outside any run", at)
		}
		l.Now = max(l.Now, at)
	}
	return nil
}

// admit refuses an event whose number only damage can explain, before it costs memory.
// Events are published in order, so real ones fill the chunks that they take.
func (l *Ledger) admit(event int) error {
	switch {
	case !l.planned(event):
		return fmt.Errorf("event %d is not among the %d planned", event, l.Header.Planned)
	case l.events.used > 2048+l.records/32:
		return fmt.Errorf("event %d lies far from the others that were recorded", event)
	case l.Layout.Deliveries(event) > math.MaxUint32:
		return fmt.Errorf("event %d is past the most deliveries that a run can hold", event)
	}
	return nil
}

func (l *Ledger) planned(event int) bool { return event >= 0 && event < l.Header.Planned }

func (l *Ledger) addPublish(p *history.Publish) error {
	if err := cmp.Or(l.admit(p.Event), l.advance(p.Scheduled, p.Sent, p.Answered)); err != nil {
		return err
	}
	event, outcome := l.events.at(p.Event), slices.Index(outcomes, p.Outcome)
	if outcome < 1 {
		return fmt.Errorf("%q is not an outcome of a publish", p.Outcome)
	}
	if event.outcome != 0 {
		return fmt.Errorf("event %d is published twice", p.Event)
	}
	event.scheduled, event.lag, event.took = p.Scheduled, toMicros(p.Sent-p.Scheduled), toMicros(p.Answered-p.Sent)
	event.status, event.outcome, event.queued = uint16(p.Status), uint8(outcome), p.Queued
	l.live.addEvent(p.Outcome)
	if p.Outcome == history.Accepted && p.Answered-p.Sent > l.Patience() {
		l.slowAccepts.add(Span{p.Sent, p.Answered})
	}
	if p.Error != "" && len(l.refusals) < 100*keptExamples {
		l.refusals[p.Event] = p.Error
	}
	if p.Outcome == history.Accepted || p.Outcome == history.Unknown {
		topic := l.Layout.Route(p.Event)
		for i := range topic.Endpoints {
			l.stir(topic.FirstEndpoint+i, p.Answered)
		}
	}
	l.restateEvent(p.Event)
	l.learnID(hashID(p.ID), p.Event, true)
	return nil
}

func (l *Ledger) addAttempt(a *history.Attempt) error {
	if a.Endpoint < 0 || a.Endpoint >= len(l.endpoints) {
		return fmt.Errorf("endpoint %d is not among the run's %d", a.Endpoint, len(l.endpoints))
	}
	if err := l.advance(a.Arrived, a.Ended); err != nil {
		return err
	}
	l.stir(a.Endpoint, a.Ended+min(max(a.RetryAfter, 0), history.LongestTime))
	if a.Status == http.StatusGone && l.Header.Promises.GoneDisables {
		l.disable(&l.endpoints[a.Endpoint], a.Ended)
	}
	index, ok := l.delivery(a.Event, a.Endpoint)
	if !ok {
		if l.MisroutedCount++; len(l.Misrouted) < keptExamples {
			l.Misrouted = append(l.Misrouted, *a)
		}
		return nil
	}
	if err := l.admit(a.Event); err != nil {
		return err
	}
	row := l.pack(a)
	l.link(index, row)
	l.see(a.Event, a.Endpoint)
	l.learnID(row.id, a.Event, false)
	if l.letters.unnamed[a.Event] != nil {
		l.letters.stale[a.Event] = true
	}
	return nil
}

// link puts an attempt in its delivery's list by arrival. It is recorded when it ends, so it may come late.
func (l *Ledger) link(index int, row attemptRow) {
	delivery := l.deliveries.at(index)
	latest := true
	slot := &delivery.newest
	for *slot != 0 {
		later := l.attempts.at(int(*slot))
		if cmp.Or(cmp.Compare(later.arrived, row.arrived), cmp.Compare(later.took, row.took)) <= 0 {
			break
		}
		latest = latest && l.shapes.all[later.shape].followed
		slot = &later.older
	}
	l.rowCount++
	row.older, *slot = *slot, l.rowCount
	*l.attempts.at(int(l.rowCount)) = row

	attempt := l.unpack(&row)
	delivery.taken = delivery.taken || attempt.Taken()
	if attempt.Followed {
		return
	}
	delivery.attempts++
	l.live.Attempts++
	if latest {
		delivery.refused = l.Refuses(attempt)
		delivery.dead = delivery.dead && slices.Max(l.letters.arrivals[index]) >= attempt.Arrived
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

func (l *Ledger) delivery(event, endpoint int) (int, bool) {
	if !l.planned(event) {
		return 0, false
	}
	return l.Layout.Delivery(event, endpoint)
}

// see takes note that the sender has an event, which may make all its deliveries owed.
func (l *Ledger) see(number, endpoint int) {
	event := l.events.at(number)
	owed := event.owed()
	event.seen = true
	if owed {
		index, _ := l.Layout.Delivery(number, endpoint)
		l.restate(*event, index, &l.endpoints[endpoint])
	} else {
		l.restateEvent(number)
	}
}

// Refuses reports whether an attempt was answered with a status that the sender promises not to retry.
func (l *Ledger) Refuses(a Attempt) bool {
	return a.Status > 0 && a.Status < len(l.permanent) && l.permanent[a.Status] && !a.Taken()
}

// Marker is the text by which an event can be found in payloads and logs.
func (l *Ledger) Marker(event int) string {
	return string(history.AppendMarker(nil, l.Header.Run, event))
}
