package check

import (
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
)

const keptExamples = 5

// examiner is shown every event of a run, and is then told that there are no more.
type examiner struct {
	event  func(ledger.Event, []ledger.Delivery)
	finish func()
}

// each makes an examiner of a rule that looks at one delivery at a time.
func each(examine func(*finding, *ledger.Delivery)) func(*finding) examiner {
	return func(f *finding) examiner {
		return examiner{event: func(_ ledger.Event, deliveries []ledger.Delivery) {
			for i := range deliveries {
				examine(f, &deliveries[i])
			}
		}}
	}
}

// finding gathers what one rule finds in one run.
type finding struct {
	Check
	*ledger.Ledger
	expectations []Expectation
	leeways      *leeways
}

func (f *finding) violate(d *ledger.Delivery, what func() string) {
	f.Violations++
	f.Examples = f.note(f.Examples, d, what)
}

// pardon counts a case that a fault accounts for.
func (f *finding) pardon(d *ledger.Delivery, what, by func() string) {
	f.Excused++
	f.ExcusedExamples = f.note(f.ExcusedExamples, d, func() string { return what() + "; excused by " + by() })
}

// words puts off a sentence until it is needed, and rounds the times in it.
func words(format string, args ...any) func() string {
	return func() string {
		for i, arg := range args {
			if d, ok := arg.(time.Duration); ok {
				args[i] = brief(d)
			}
		}
		return fmt.Sprintf(format, args...)
	}
}

// doubt makes the check inconclusive, unless it fails.
func (f *finding) doubt(reason string) {
	if f.Reason == "" {
		f.Reason = reason
	}
}

func (f *finding) note(examples []Example, d *ledger.Delivery, what func() string) []Example {
	if len(examples) == keptExamples {
		return examples
	}
	return append(examples, Example{
		Event: d.Event.Number, Marker: f.Marker(d.Event.Number), Endpoint: d.Endpoint,
		Group: f.Header.Groups[f.Layout.TopicOf(d.Endpoint).Group].Name, Detail: what(),
	})
}

func (f *finding) conclude() Check {
	switch {
	case f.Verdict == Skipped:
	case f.Violations > 0:
		f.Verdict, f.Reason = Fail, ""
	case f.Reason != "":
		f.Verdict = Inconclusive
	default:
		f.Verdict = Pass
	}
	return f.Check
}

// brief rounds a time for a sentence.
func brief(d time.Duration) time.Duration {
	if d.Abs() < 10*time.Millisecond {
		return d.Round(time.Microsecond)
	}
	return d.Round(time.Millisecond)
}
