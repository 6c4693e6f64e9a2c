package capacity

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/receiver"
)

// lateSend is how late the generator may be, through its own fault, with an event.
const lateSend = 250 * time.Millisecond

// Evidence is what a step's history shows of where work piled up.
type Evidence struct {
	// The growths are in deliveries a second, and 0 where there was none.
	BacklogGrowth   float64 `json:"backlog_growth"`
	IntakeGrowth    float64 `json:"intake_growth"`    // of those whose publish the sender had not answered
	GeneratorGrowth float64 `json:"generator_growth"` // of those that the generator had not got to
	LateShare       float64 `json:"late_share"`       // of the events, which the generator alone sent late
	ThrottledShare  float64 `json:"throttled_share"`  // of the attempts, which an `above` rule turned away
	// FullSlots is the number of open attempts that the sender never got past, at SlotsGroup or in all.
	FullSlots  int    `json:"full_slots,omitempty"`
	SlotsGroup string `json:"slots_group,omitempty"`
}

// measurement is one pass over a step's events.
type measurement struct {
	rules  [][]receiver.Rule
	window span

	// waiting ends at the first attempt, so slow receivers and retries add nothing to it. unsettled
	// has a plateau and more noise, but also shows a sender that serves new events and starves its retries.
	unsent, unanswered, waiting, unsettled gauge

	open                                occupancy
	openByGroup                         []occupancy
	firstAttempts                       []time.Duration
	lifetimes, cycles, waits            []time.Duration
	events, late, settled               int
	attempts, attemptsInLoad, throttled int
}

// replay passes over the events of a step.
type replay func(use func(*ledger.Event)) error

func measure(l *ledger.Ledger, events replay, t trial, rules [][]receiver.Rule) (*measurement, error) {
	window := span{t.lead, t.length()}
	if counts := l.Live(); counts.Unsent > 0 {
		sent := time.Duration(float64(counts.Planned-counts.Unsent+1) / t.rate * float64(time.Second))
		window = span{min(t.lead, sent/3), sent}
	}
	empty := gauge{window: window}
	m := &measurement{
		rules: rules, window: window, openByGroup: make([]occupancy, len(l.Header.Groups)),
		unsent: empty, unanswered: empty, waiting: empty, unsettled: empty,
	}
	return m, events(func(e *ledger.Event) {
		if !e.Published {
			return
		}
		if m.events++; !e.Queued && e.Sent-e.Scheduled > lateSend {
			m.late++
		}
		for i := range e.Deliveries {
			m.addPublish(e)
			if e.Deliveries[i].State != ledger.NotOwed {
				m.addDelivery(&e.Deliveries[i])
			}
		}
	})
}

func (m *measurement) addPublish(e *ledger.Event) {
	offered := e.Sent
	if e.Queued {
		offered = e.Scheduled
	}
	m.unsent.add(e.Scheduled, offered)
	m.unanswered.add(offered, e.Answered)
}

func (m *measurement) addDelivery(d *ledger.Delivery) {
	due, settled, turnedAway := d.Event.Scheduled, d.Settled, false
	for _, a := range d.Attempts {
		m.open.add(a)
		m.openByGroup[d.Event.Group].add(a)
		if m.attempts++; a.Arrived < m.window.to {
			m.attemptsInLoad++
		}
		if turnedAway = throttles(m.rules[d.Event.Group], a); turnedAway {
			m.throttled++
		}
	}
	// What a receiver's limit pushed out of the sender was not carried, so it stays in the backlog.
	if d.Unsettled() || turnedAway {
		settled = units.Forever
	}
	m.unsettled.add(due, settled)
	if m.window.holds(settled) {
		m.settled++
	}
	if len(d.Attempts) == 0 {
		m.waiting.add(due, settled)
		return
	}
	m.waiting.add(due, d.Attempts[0].Arrived)
	m.firstAttempts = append(m.firstAttempts, d.Attempts[0].Arrived)
	m.cycles, m.waits = append(m.cycles, d.Attempts[0].Ended-due), append(m.waits, d.Attempts[0].Arrived-due)
	if settled != units.Forever {
		m.lifetimes = append(m.lifetimes, settled-due)
	}
}

func throttles(rules []receiver.Rule, a *history.Attempt) bool {
	return !a.Taken() && slices.ContainsFunc(rules, func(r receiver.Rule) bool {
		return r.Above != nil && (r.Status != 0 && r.Status == a.Status || r.Fault != "" && r.Fault == a.Fault)
	})
}

func (m *measurement) pace() pace {
	return pace{settling: quantile(m.lifetimes, 0.999), cycle: quantile(m.cycles, 0.9), wait: quantile(m.waits, 0.9)}
}

func (m *measurement) startedLate() bool {
	if len(m.waits) == 0 || slices.Max(m.waits) < shortestWaitAllowed {
		return false
	}
	return slices.Max(m.firstAttempts)-slices.Min(m.firstAttempts) <= m.window.to+m.window.to/20
}

func quantile(times []time.Duration, q float64) time.Duration {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[int(q*float64(len(times)))]
}

func (m *measurement) evidence(groups []history.Group, offered float64) Evidence {
	fanout := 1
	for _, g := range groups {
		if g.Fanout {
			fanout = max(fanout, g.Count)
		}
	}
	e := Evidence{
		BacklogGrowth:   rounded(max(m.waiting.growth(offered, fanout), m.unsettled.growth(offered, fanout))),
		IntakeGrowth:    rounded(m.unanswered.growth(offered, fanout)),
		GeneratorGrowth: rounded(m.unsent.growth(offered, fanout)),
		LateShare:       rounded(ratio(m.late, m.events)),
		ThrottledShare:  rounded(ratio(m.throttled, m.attempts)),
	}
	// At a steady rate that holds, the number of open attempts is steady too, and proves nothing.
	if e.BacklogGrowth == 0 {
		return e
	}
	e.FullSlots = m.open.pinnedAt(m.window)
	for i := 0; e.FullSlots == 0 && i < len(groups); i++ {
		if e.FullSlots = m.openByGroup[i].pinnedAt(m.window); e.FullSlots > 0 {
			e.SlotsGroup = groups[i].Name
		}
	}
	return e
}

// cores is the CPU that a process took while the load ran. Its total also covers the drain, so it is shared out by attempts.
func (m *measurement) cores(cpu time.Duration) float64 {
	share := 1.0
	if m.attempts > 0 {
		share = ratio(m.attemptsInLoad, m.attempts)
	}
	return rounded(share * cpu.Seconds() / m.window.to.Seconds())
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
