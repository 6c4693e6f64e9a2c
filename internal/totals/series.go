package totals

import (
	"net/http"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// Series is a run over time. Point i covers the step that begins at i × Step.
// Rates are per second.
type Series struct {
	Step      Seconds   `json:"step"`
	Offered   []float64 `json:"offered"`   // events, by scheduled time
	Accepted  []float64 `json:"accepted"`  // events, by the time of the answer
	Delivered []float64 `json:"delivered"` // deliveries, by the arrival that was taken
	Retries   []float64 `json:"retries"`   // attempts after a delivery's first
	DLQ       []float64 `json:"dlq"`
	// Answers are attempts by what they met: 2xx, 3xx, 4xx, 408, 429, 5xx, timeout or connection.
	Answers map[string][]float64 `json:"answers"`
	Backlog []float64            `json:"backlog"` // unsettled deliveries at the step's end
	// Latency is by scheduled time, and nil where nothing scheduled then was delivered.
	Latency []*Percentiles `json:"latency"`
	// The distributions of the whole run, out to p99.9.
	LatencyCurve    []Quantile `json:"latency_curve"`
	DLQLatencyCurve []Quantile `json:"dlq_latency_curve"`
}

// What a point counts.
const (
	offered = iota
	accepted
	delivered
	retries
	letters
	backlogChange
	firstAnswer // and so on, in the order of answerKinds
)

var answerKinds = [...]string{"2xx", "3xx", "4xx", "5xx", "408", "429", "timeout", "connection"}

func answerKind(a *history.Attempt) string {
	switch {
	case a.Status == 0 && (a.Endless || a.Fault == ""):
		return "timeout"
	case a.Status == 0 || a.Withheld:
		return "connection"
	case a.Status == http.StatusRequestTimeout:
		return "408"
	case a.Status == http.StatusTooManyRequests:
		return "429"
	default:
		return answerKinds[min(max(a.Status/100, 2), 5)-2]
	}
}

type point struct {
	counts  [firstAnswer + len(answerKinds)]int
	latency histogram
}

const mostPoints = 400

var steps = []time.Duration{
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour,
}

func newSeries(header *history.Header) timeline[point] {
	t := timeline[point]{most: mostPoints, merge: func(into, other *point) {
		for i, count := range other.counts {
			into.counts[i] += count
		}
		into.latency.merge(&other.latency)
	}}
	// Short runs get fewer points, since a step with few events in it shows only noise.
	const usualDrain = 5 * time.Second
	for _, t.step = range steps {
		if points := (header.LoadEnds + usualDrain) / t.step; points < mostPoints/4 || points < mostPoints && t.step >= time.Second {
			break
		}
	}
	return t
}

func addToSeries(t *timeline[point], e *ledger.Event) {
	if e.Published {
		t.at(e.Scheduled).counts[offered]++
	}
	if e.Outcome == history.Accepted {
		t.at(e.Answered).counts[accepted]++
	}
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		for n, a := range d.Attempts {
			p := t.at(a.Arrived)
			if p.counts[firstAnswer+slices.Index(answerKinds[:], answerKind(a))]++; n > 0 || e.Reopened {
				p.counts[retries]++
			}
		}
		for _, at := range d.Letters {
			t.at(at).counts[letters]++
		}
		if d.State != ledger.NotOwed {
			changeBacklog(d, func(at time.Duration, by int32) { t.at(at).counts[backlogChange] += int(by) })
		}
		if d.State == ledger.Delivered && !e.Reopened {
			t.at(d.Taken.Arrived).counts[delivered]++
		}
		if d.State == ledger.Delivered && e.Published {
			latency := &t.at(e.Scheduled).latency
			latency.digits = 1 // within 7%, at an eighth of the memory of the next better
			latency.add(d.Taken.Arrived - e.Scheduled)
		}
	}
}

// Series runs up to the ledger's latest record.
func (t *Totals) Series() Series {
	t.series.at(t.ledger.Now)
	all, scale := t.tallies[Part{Group: AllGroups}], t.ledger.Header.Scale()
	line := func(what int) (rates []float64, used bool) {
		for i := range t.series.points {
			count := t.series.points[i].counts[what]
			rates, used = append(rates, round(float64(count)*scale/t.series.step.Seconds())), used || count > 0
		}
		return rates, used
	}
	s := Series{Step: InSeconds(t.series.step), Answers: map[string][]float64{}, LatencyCurve: all.latency.curve(), DLQLatencyCurve: all.dlqLatency.curve()}
	for what, rates := range [...]*[]float64{offered: &s.Offered, accepted: &s.Accepted, delivered: &s.Delivered, retries: &s.Retries, letters: &s.DLQ} {
		*rates, _ = line(what)
	}
	for i, kind := range answerKinds {
		if rates, used := line(firstAnswer + i); used {
			s.Answers[kind] = rates
		}
	}
	level := 0
	for i := range t.series.points {
		p := &t.series.points[i]
		level += p.counts[backlogChange]
		s.Backlog, s.Latency = append(s.Backlog, round(float64(level)*scale)), append(s.Latency, p.latency.percentiles())
	}
	return s
}
