package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
)

// Explain writes one event's whole story. The name is its marker, the sender's
// ID or its number. Without one it takes the first failure, or else the most notable event.
func Explain(w io.Writer, path, name string) error {
	event, heading, err := chooseEvent(path, strings.TrimSpace(name))
	if err != nil {
		return err
	}
	j, err := check.Read(path, event)
	if err != nil {
		return err
	}
	r := j.Result()
	text := runHeading(summary.New(r), heading)
	for _, told := range storiesOf(r, event) {
		text = append(text, told.items())
	}
	text.Print(w)
	return nil
}

// storiesOf tells each of an event's deliveries, those that broke a check first.
func storiesOf(r check.Result, event int) []story {
	var broken, sound []story
	e := r.Ledger.Find(event)
	if e == nil { // the sender made its number up
		i := slices.IndexFunc(r.Stories, func(s check.Story) bool { return s.Event.Number == event })
		return []story{tell(r.Ledger, r.Stories[i])}
	}
	for i := range e.Deliveries {
		told := check.Story{Delivery: &e.Deliveries[i]}
		for _, s := range r.Stories {
			switch misrouted := len(s.Event.Deliveries) == 0 && i == 0; {
			case s.Event.Number != event || s.Detail == "" || s.Endpoint != told.Endpoint && !misrouted:
			case told.Detail == "":
				told.Check, told.Detail = s.Check, s.Detail
			default:
				told.Detail += "; " + s.Check + ": " + s.Detail
			}
		}
		if told.Detail != "" {
			broken = append(broken, tell(r.Ledger, told))
		} else {
			sound = append(sound, tell(r.Ledger, told))
		}
	}
	return append(broken, sound...)
}

func chooseEvent(path, name string) (event int, heading string, err error) {
	if name != "" {
		event, err = history.FindEvent(path, name)
		return event, "One event", err
	}
	j, err := check.Read(path)
	if err != nil {
		return 0, "", err
	}
	r := j.Result()
	if s := summary.New(r); len(r.Stories) == 0 {
		return 0, "", fmt.Errorf("no event of this run has a story to tell (%s: %s)", s.Verdict, format.Plain(mainReason(s)))
	}
	return r.Stories[0].Event.Number, r.Stories[0].Title, nil
}
