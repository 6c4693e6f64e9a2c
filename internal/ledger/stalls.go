package ledger

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// stalls are apart from each other, since one goroutine finds them, and are kept in order.
type stalls struct {
	list   []history.Stall
	before []time.Duration // the length of all earlier ones
}

func (s *stalls) add(stall history.Stall) {
	at := sort.Search(len(s.list), func(i int) bool { return s.list[i].From > stall.From })
	s.list, s.before = slices.Insert(s.list, at, stall), append(s.before, 0)
	for i := max(at, 1); i < len(s.list); i++ {
		s.before[i] = s.before[i-1] + s.list[i-1].To - s.list[i-1].From
	}
}

// last returns the last stall that had begun by at, and the length of those before it.
func (s *stalls) last(at time.Duration) (stall history.Stall, before time.Duration, ok bool) {
	if i := sort.Search(len(s.list), func(i int) bool { return s.list[i].From > at }) - 1; i >= 0 {
		return s.list[i], s.before[i], true
	}
	return stall, 0, false
}

func (s *stalls) totalBy(at time.Duration) time.Duration {
	if stall, before, ok := s.last(at); ok {
		return before + min(stall.To, at) - stall.From
	}
	return 0
}

// resumed is at, or the end of the stall that it falls in.
func (s *stalls) resumed(at time.Duration) time.Duration {
	if stall, _, ok := s.last(at); ok {
		return max(stall.To, at)
	}
	return at
}

// Stalled is how much of a stretch the harness spent not running.
func (l *Ledger) Stalled(from, to time.Duration) time.Duration {
	if len(l.stalls.list) == 0 || to <= from {
		return 0
	}
	return l.stalls.totalBy(to) - l.stalls.totalBy(from)
}

// StalledAcross is the whole length of the spells that reach into a stretch.
func (l *Ledger) StalledAcross(from, to time.Duration) time.Duration {
	if len(l.spells.list) == 0 {
		return 0
	}
	if spell, _, ok := l.spells.last(from); ok && spell.To >= from {
		from = spell.From
	}
	return l.spells.totalBy(l.spells.resumed(to)) - l.spells.totalBy(from)
}

// Stalls lists them in order.
func (l *Ledger) Stalls() []history.Stall { return l.stalls.list }

// WithoutStalls is the same run as if the harness had never stalled. It is only for reading.
func (l *Ledger) WithoutStalls() *Ledger {
	l.dealUnnamed()
	steady := *l
	steady.stalls, steady.spells, steady.longSpells = stalls{}, stalls{}, spanSet{}
	return &steady
}

func (l *Ledger) addStall(stall history.Stall) error {
	if stall.To < stall.From {
		return fmt.Errorf("a stall ends at %v, before it begins", stall.To)
	}
	if err := l.advance(stall.From, stall.To); err != nil {
		return err
	}
	l.stalls.add(stall)
	if l.stalls.list[len(l.stalls.list)-1] == stall {
		l.addToSpells(stall)
		return nil
	}
	l.spells, l.longSpells = stalls{}, spanSet{}
	for _, stall := range l.stalls.list {
		l.addToSpells(stall)
	}
	return nil
}

// addToSpells joins stalls that come thick and fast into one spell. A starved
// harness has more to do than fits between two of them, so a request can lie
// unread for the whole spell, far longer than the stalls in it add up to.
func (l *Ledger) addToSpells(spell history.Stall) {
	const longestGap, leastDensity = time.Second, 3 // one part in three
	if n := len(l.spells.list) - 1; n >= 0 {
		last := l.spells.list[n]
		if spell.From-last.To <= longestGap && l.Stalled(last.From, spell.To) >= (spell.To-last.From)/leastDensity {
			spell.From, l.spells = last.From, stalls{l.spells.list[:n], l.spells.before[:n]}
			if l.isLong(last) {
				l.longSpells.dropLatest()
			}
		}
	}
	if l.spells.add(spell); l.isLong(spell) {
		l.longSpells.add(Span(spell))
	}
}

// isLong is true of a spell that counts as a fault: the queue and the receiver
// stall with the harness, so it can make leases and requests time out.
func (l *Ledger) isLong(spell history.Stall) bool {
	return spell.To-spell.From >= min(l.Patience(), time.Second)
}
