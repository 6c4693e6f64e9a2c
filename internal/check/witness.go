package check

import (
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// score says how well a delivery shows something. At 0 it does not show it at all.
type score func(*ledger.Delivery) int64

// witness looks for the first delivery with the highest score.
type witness struct {
	title, expect string
	score         score

	best     int64
	delivery *ledger.Delivery
}

func (w *witness) offer(score int64, d *ledger.Delivery) {
	if score > w.best || score > 0 && score == w.best && byEvent(d, w.delivery) < 0 {
		w.best, w.delivery = score, d
	}
}

func when(holds func(*ledger.Delivery) bool) score {
	return func(d *ledger.Delivery) int64 {
		if holds(d) {
			return 1
		}
		return 0
	}
}

func in(state ledger.State) score {
	return when(func(d *ledger.Delivery) bool { return d.State == state })
}

// since scores by how long after the scheduled time something happened.
func since(d *ledger.Delivery, at time.Duration) int64 {
	if !d.Event.Published {
		return 0
	}
	return int64(at-d.Event.Scheduled) + 1
}

func slowest(d *ledger.Delivery) int64 {
	if d.Taken == nil {
		return 0
	}
	return since(d, d.Taken.Arrived)
}

var (
	deadLettered = when(func(d *ledger.Delivery) bool { return len(d.Letters) > 0 })
	notAccepted  = when(func(d *ledger.Delivery) bool { return d.Event.Outcome != history.Accepted })
	mostAttempts = score(func(d *ledger.Delivery) int64 { return int64(len(d.Attempts)) })
	lastSettled  = score(func(d *ledger.Delivery) int64 { return int64(d.Settled) })
)

// scoreFor picks the deliveries that best show why a bound on a metric was missed.
var scoreFor = map[string]score{
	"accepted": notAccepted, "declined": notAccepted, "unknown": notAccepted,
	"delivered": when(func(d *ledger.Delivery) bool { return d.State != ledger.Delivered && d.State != ledger.NotOwed }),
	"rejected":  in(ledger.Rejected), "exhausted": in(ledger.Exhausted), "lost": in(ledger.Lost), "pending": in(ledger.Pending),
	"dlq": deadLettered, "dlq_latency": deadLettered,
	"attempts": mostAttempts, "redeliveries": mostAttempts, "max_attempts": mostAttempts,
	"duplicates": when(func(d *ledger.Delivery) bool {
		return d.Taken != nil && d.Last() != nil && d.Last().Arrived > d.Taken.Arrived
	}),
	"reordered": when((*ledger.Delivery).Reordered),
	"latency":   slowest, "drain_time": lastSettled, "recovery_time": lastSettled,
	"accept": func(d *ledger.Delivery) int64 { return since(d, d.Event.Answered) },
	"first_attempt": func(d *ledger.Delivery) int64 {
		if len(d.Attempts) == 0 {
			return 0
		}
		return since(d, d.Attempts[0].Arrived)
	},
}

// witnesses are for each expectation that one delivery can illustrate, and then for what any reader wants to see.
func (j *Judge) witnesses() (all []witness) {
	for _, e := range j.expectations {
		family, _, _ := strings.Cut(e.Metric(), ".")
		if part, known := e.part(j.Header); known && scoreFor[family] != nil {
			shows := scoreFor[family]
			all = append(all, witness{title: "An example for " + e.text, expect: e.text, score: func(d *ledger.Delivery) int64 {
				if !part.Holds(d.Event) {
					return 0
				}
				return shows(d)
			}})
		}
	}
	return append(all,
		witness{title: "The oldest pending delivery", score: in(ledger.Pending)},
		witness{title: "The slowest delivery", score: func(d *ledger.Delivery) int64 {
			if d.Event.Scheduled < j.Header.Warmup {
				return 0
			}
			return slowest(d)
		}},
		witness{title: "A dead-lettered delivery", score: deadLettered})
}

func (a *account) show(v *view) {
	for i := 0; i < len(a.witnesses) && !v.Event.Reopened; i++ {
		a.witnesses[i].offer(a.witnesses[i].score(v.Delivery), v.Delivery)
	}
}

// stories are the violations of each failed check, then an example for each
// missed expectation, then a pending, the slowest and a dead-lettered delivery.
func (j *Judge) stories(r *Result, all *account) (stories []Story) {
	for i, rule := range rules {
		for _, s := range all.checks[i].violations.first {
			s.Title, s.Check = "Fails "+rule.name, rule.name
			stories = append(stories, s)
		}
	}
	for _, w := range all.witnesses {
		missed := slices.ContainsFunc(r.Expectations, func(o Observation) bool { return o.Expect == w.expect && o.Verdict == Fail })
		told := slices.ContainsFunc(stories, func(s Story) bool { return s.Delivery == w.delivery })
		if w.best > 0 && (missed || w.expect == "" && !told) {
			stories = append(stories, Story{Delivery: w.delivery, Title: w.title, Check: w.expect})
		}
	}
	return stories
}
