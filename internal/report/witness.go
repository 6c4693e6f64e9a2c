package report

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// score says how well a delivery shows something. At 0 it does not show it at all.
type score func(*ledger.Delivery) int64

// witness looks for the first delivery with the highest score.
type witness struct {
	title, check string
	score        score

	best            int64
	event, endpoint int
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

// since scores by how long after the scheduled time something happened, if it did.
func since(moment func(*ledger.Delivery) (time.Duration, bool)) score {
	return func(d *ledger.Delivery) int64 {
		if at, ok := moment(d); ok && d.Event.Published {
			return int64(at-d.Event.Scheduled) + 1
		}
		return 0
	}
}

var (
	slowest = since(func(d *ledger.Delivery) (time.Duration, bool) {
		taken, ok := d.Taken()
		return taken.Arrived, ok
	})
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
		taken, ok := d.Taken()
		return ok && len(d.Attempts) > 0 && d.Attempts[len(d.Attempts)-1].Arrived > taken.Arrived
	}),
	"latency": slowest, "drain_time": lastSettled, "recovery_time": lastSettled,
	"accept": since(func(d *ledger.Delivery) (time.Duration, bool) { return d.Event.Answered, true }),
	"first_attempt": since(func(d *ledger.Delivery) (time.Duration, bool) {
		if len(d.Attempts) == 0 {
			return 0, false
		}
		return d.Attempts[0].Arrived, true
	}),
}

// witnessOf a missed expectation is nil if no one delivery can show its metric.
func witnessOf(l *ledger.Ledger, o check.Observation) *witness {
	var e check.Expectation
	if e.UnmarshalText([]byte(o.Expect)) != nil {
		return nil
	}
	family, _, _ := strings.Cut(e.Metric(), ".")
	shows := scoreFor[family]
	if shows == nil {
		return nil
	}
	return &witness{title: "An example for " + o.Expect, check: o.Expect, score: func(d *ledger.Delivery) int64 {
		if e.Group != "" && l.Header.Groups[d.Event.Group].Name != e.Group || e.Scheduled != nil && !e.Scheduled.Contains(d.Event.Scheduled) {
			return 0
		}
		return shows(d)
	}}
}

// chooseStories tells the violations of each failed check, then an example for
// each missed expectation, then a pending, the slowest and a dead-lettered delivery.
func chooseStories(l *ledger.Ledger, s Summary) []story {
	stories := []story{}
	for _, c := range s.checksWith(check.Fail) {
		for _, example := range c.Examples {
			told := tell(l, example.Event, example.Endpoint)
			told.Title, told.Check, told.Detail = "Fails "+c.Name, c.Name, example.Detail
			stories = append(stories, told)
		}
	}
	var witnesses []*witness
	for _, o := range s.Expectations {
		if w := witnessOf(l, o); w != nil && o.Verdict == check.Fail {
			witnesses = append(witnesses, w)
		}
	}
	witnesses = append(witnesses,
		&witness{title: "The oldest pending delivery", score: in(ledger.Pending)},
		&witness{title: "The slowest delivery", score: func(d *ledger.Delivery) int64 {
			if d.Event.Scheduled < l.Header.Warmup {
				return 0
			}
			return slowest(d)
		}},
		&witness{title: "A dead-lettered delivery", score: deadLettered})
	for event, deliveries := range l.Events() {
		for i := range deliveries {
			for _, w := range witnesses {
				if score := w.score(&deliveries[i]); score > w.best {
					w.best, w.event, w.endpoint = score, event.Number, deliveries[i].Endpoint
				}
			}
		}
	}
	for _, w := range witnesses {
		repeated := slices.ContainsFunc(stories, func(s story) bool { return s.Event == w.event && s.Endpoint == w.endpoint })
		if w.best > 0 && (w.check != "" || !repeated) {
			told := tell(l, w.event, w.endpoint)
			told.Title, told.Check = w.title, w.check
			stories = append(stories, told)
		}
	}
	return stories
}

// addSenderIDs reads them from the run's history. A forecast may keep none.
func addSenderIDs(dir string, stories []story) error {
	if len(stories) == 0 {
		return nil
	}
	var events []int
	for _, s := range stories {
		events = append(events, s.Event)
	}
	ids, err := history.SenderIDs(filepath.Join(dir, history.FileName), events)
	for i := range stories {
		stories[i].SenderID = ids[stories[i].Event]
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
