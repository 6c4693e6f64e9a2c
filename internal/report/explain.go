package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/format"
)

// Explain writes one event's whole story. The name is its marker, the sender's
// ID or its number. Without one it takes the first failure, or else the most notable event.
func Explain(w io.Writer, dir string, l *ledger.Ledger, name string) error {
	s := NewSummary(l, check.Judge(l))
	t := format.NewTerminal(w)
	heading := "One event"
	var event int
	if name = strings.TrimSpace(name); name != "" {
		var err error
		if event, err = findEvent(dir, l, name); err != nil {
			return err
		}
	} else {
		notable := chooseStories(l, s)
		if len(notable) == 0 {
			return fmt.Errorf("no event of this run has a story to tell (%s: %s)", s.Word(), format.Plain(s.Reason()))
		}
		event, heading = notable[0].Event, notable[0].Title
	}

	stories := storiesOf(l, s, event)
	if err := addSenderIDs(dir, stories); err != nil {
		return err
	}
	t.Line(s.badge(), format.Bold.Of(s.Scenario), format.Normal.Of(heading))
	if s.Forecast != nil {
		t.Paragraph(format.Note.Of(s.caveat()))
	}
	for _, told := range stories {
		t.Line()
		told.print(t)
	}
	return nil
}

// storiesOf tells each of an event's deliveries, those that broke a check first.
func storiesOf(l *ledger.Ledger, s Summary, event int) []story {
	var broken, sound []story
	for _, d := range l.Story(event) {
		told := tellDelivery(l, &d)
		for _, c := range s.Checks {
			i := slices.IndexFunc(c.Examples, func(e check.Example) bool { return e.Event == event && e.Endpoint == d.Endpoint })
			if i >= 0 && told.Detail == "" {
				told.Check, told.Detail = c.Name, c.Examples[i].Detail
			} else if i >= 0 {
				told.Detail += "; " + c.Name + ": " + c.Examples[i].Detail
			}
		}
		if told.Detail != "" {
			broken = append(broken, told)
		} else {
			sound = append(sound, told)
		}
	}
	if len(broken)+len(sound) == 0 {
		return []story{tell(l, event, 0)} // the sender made its number up
	}
	return append(broken, sound...)
}

func findEvent(dir string, l *ledger.Ledger, name string) (int, error) {
	digits, marked := strings.CutPrefix(name, l.Header.Run+"-")
	number, err := strconv.Atoi(digits)
	planned := err == nil && number >= 0 && number < l.Header.Planned
	if marked && planned {
		return number, nil
	}
	// A sender's IDs may be numbers too, and they come first.
	event, found, err := history.FindEvent(filepath.Join(dir, history.FileName), name)
	switch {
	case err != nil || found:
		return event, err
	case planned:
		return number, nil
	default:
		return 0, fmt.Errorf("this run has no event %q: give the sender's ID, or a marker from %s to %s",
			name, l.Marker(0), l.Marker(max(l.Header.Planned-1, 0)))
	}
}
