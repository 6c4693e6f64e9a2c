package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/totals"
)

type faultKind string

const (
	chaosFault    faultKind = "chaos"
	receiverFault faultKind = "receiver"
	stallFault    faultKind = "stall"
)

// fault is a named stretch of trouble: a chaos step, a rule's window, or a stall of the harness.
type fault struct {
	Kind  faultKind      `json:"kind"`
	Label string         `json:"label"`
	From  totals.Seconds `json:"from"`
	To    totals.Seconds `json:"to"`
}

func (f fault) String() string {
	return fmt.Sprintf("%s from %s to %s", f.Label, format.Moment(f.From), format.Moment(f.To))
}

const (
	mostFaults   = 60
	notableStall = 250 * time.Millisecond
)

// faultsDuring lists, by their start, the faults that touched any of some groups within a stretch.
func faultsDuring(l *ledger.Ledger, groups []history.Group, from, to time.Duration) []fault {
	faults := []fault{}
	add := func(kind faultKind, label string, span evidence.Span) {
		if span.Overlaps(evidence.Span{From: from, To: to}) && len(faults) < mostFaults {
			faults = append(faults, fault{kind, label, totals.InSeconds(span.From), totals.InSeconds(min(span.To, max(l.Now, span.From)))})
		}
	}
	for _, d := range l.Steps {
		add(chaosFault, d.Label(), d.Span)
	}
	var windows []history.Window
	sharers := map[history.Window][]string{}
	for _, group := range groups {
		for _, w := range group.Windows {
			if sharers[w] == nil {
				windows = append(windows, w)
			}
			sharers[w] = append(sharers[w], group.Name)
		}
	}
	for _, w := range windows {
		add(receiverFault, format.Some(sharers[w], 2)+": "+w.Label, evidence.WindowSpan(w))
	}
	for _, span := range stalledSpans(l) {
		add(stallFault, "stalls of the harness", span)
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.From, b.From) })
	return faults
}

// stalledSpans joins the stalls that follow closely, since a starved harness has many, and drops the slight ones.
func stalledSpans(l *ledger.Ledger) (spans []evidence.Span) {
	for _, stall := range l.Stalls() {
		if last := len(spans) - 1; last >= 0 && stall.From-spans[last].To < notableStall {
			spans[last].To = stall.To
		} else {
			spans = append(spans, stall)
		}
	}
	return slices.DeleteFunc(spans, func(s evidence.Span) bool { return l.Stalled(s.From, s.To) < notableStall })
}
