package ledger

import (
	"net/http"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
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
}

const mostPoints = 400

var steps = []time.Duration{
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute,
}

func stepFor(length time.Duration) time.Duration {
	// Short runs get fewer points, since a step with few events in it shows only noise.
	for _, step := range steps {
		if length/step < mostPoints && (step >= time.Second || length/step < mostPoints/4) {
			return step
		}
	}
	return (length/mostPoints + time.Hour).Truncate(time.Hour)
}

// Series passes over every delivery.
func (l *Ledger) Series() Series {
	step := stepFor(l.Now)
	open := newBacklog(step, l.Now)
	line := func() []float64 { return make([]float64, open.steps) }
	s := Series{Step: InSeconds(step), Offered: line(), Accepted: line(), Delivered: line(), Retries: line(), DLQ: line(),
		Answers: map[string][]float64{}}
	latency := slices.Repeat([]histogram{{digits: 2}}, open.steps)

	for event, deliveries := range l.Events() {
		if event.Published {
			s.Offered[open.index(event.Scheduled)]++
		}
		if event.Outcome == history.Accepted {
			s.Accepted[open.index(event.Answered)]++
		}
		for i := range deliveries {
			d := &deliveries[i]
			for n, attempt := range d.Attempts {
				kind := attempt.kind()
				if s.Answers[kind] == nil {
					s.Answers[kind] = line()
				}
				s.Answers[kind][open.index(attempt.Arrived)]++
				s.Retries[open.index(attempt.Arrived)] += float64(min(n, 1))
			}
			for _, at := range d.Letters {
				s.DLQ[open.index(at)]++
			}
			if d.State != NotOwed {
				open.add(d)
			}
			if taken, ok := d.Taken(); ok && d.State == Delivered {
				s.Delivered[open.index(taken.Arrived)]++
				if event.Published {
					latency[open.index(event.Scheduled)].add(taken.Arrived - event.Scheduled)
				}
			}
		}
	}

	rates := [][]float64{s.Offered, s.Accepted, s.Delivered, s.Retries, s.DLQ}
	for _, answers := range s.Answers {
		rates = append(rates, answers)
	}
	level := 0
	for i := range open.steps {
		level += int(open.changes.get(i))
		for _, rate := range rates {
			rate[i] = round(rate[i] * l.Scale() / step.Seconds())
		}
		s.Backlog = append(s.Backlog, round(float64(level)*l.Scale()))
		s.Latency = append(s.Latency, latency[i].percentiles())
	}
	return s
}

func (a Attempt) kind() string {
	switch {
	case a.Fault == history.Timeout || a.Status == 0 && a.Fault == "":
		return "timeout"
	case a.Status == 0 || a.Fault == history.LostAck:
		return "connection"
	case a.Status == http.StatusRequestTimeout:
		return "408"
	case a.Status == http.StatusTooManyRequests:
		return "429"
	default:
		return [...]string{"2xx", "3xx", "4xx", "5xx"}[min(max(a.Status/100, 2), 5)-2]
	}
}
