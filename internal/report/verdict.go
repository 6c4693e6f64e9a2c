package report

import (
	"fmt"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
)

// running stands in for a verdict on a live page. No file holds it.
const running check.Verdict = "running"

var verdictStyles = map[check.Verdict]format.Style{
	check.Pass: format.Good, check.Skipped: format.Dim, check.Inconclusive: format.Warn, check.Fail: format.Bad,
}

// Badge is a verdict in its colour.
func Badge(verdict check.Verdict) format.Cell { return verdictStyles[verdict].Of(string(verdict)) }

// badge is the verdict as people read it. A forecast's never reads as a measurement's.
func badge(s summary.Summary) format.Cell {
	switch {
	case s.Ending == history.SetupFailed:
		return format.Bad.Of("set-up failed")
	case s.Forecast != nil && (s.Verdict == check.Pass || s.Verdict == check.Fail):
		return format.Note.Of("forecast: would " + string(s.Verdict))
	case s.Forecast != nil:
		return format.Note.Of("forecast: " + string(s.Verdict))
	case s.Known:
		return format.Warn.Of("known failure")
	default:
		return Badge(s.Verdict)
	}
}

func verdictWord(s summary.Summary) string { return badge(s).Text }

// mainReason is the verdict's reason in one sentence.
func mainReason(s summary.Summary) string {
	if len(s.Reasons) > 0 {
		return s.Reasons[0]
	}
	m := s.Metrics
	owed := format.Plural(m.Deliveries, "delivery", "deliveries")
	passed := format.Plural(len(checksWith(s, check.Pass)), "check", "checks") + " passed"
	switch {
	case s.Verdict == running:
		return fmt.Sprintf("%s of %s events accepted so far, and %s", format.Count(m.Accepted), format.Count(m.Planned), outcomes(s))
	case s.Forecast != nil:
		return fmt.Sprintf("Of %s, the model predicts %s", owed, outcomes(s))
	case m.Delivered == m.Deliveries:
		return fmt.Sprintf("All %s arrived, and %s", owed, passed)
	default:
		return fmt.Sprintf("All %s are accounted for (%s), and %s", owed, outcomes(s), passed)
	}
}

func checksWith(s summary.Summary, verdict check.Verdict) []check.Check {
	return slices.DeleteFunc(slices.Clone(s.Checks), func(c check.Check) bool { return c.Verdict != verdict })
}

// outcomes says where the deliveries ended: "1,990 delivered, 10 exhausted".
func outcomes(s summary.Summary) string {
	m := s.Metrics
	return format.Count(m.Delivered) + " delivered" +
		unlessZero(m.Rejected, "rejected") + unlessZero(m.Exhausted, "exhausted") + unlessZero(m.Lost, "lost") + unlessZero(m.Pending, "pending")
}

func unlessZero(n int, what string) string {
	if n == 0 {
		return ""
	}
	return ", " + format.Count(n) + " " + what
}

// failsOnPurpose is true of a must_fail scenario that passed, whose losses would otherwise alarm a reader.
func failsOnPurpose(s summary.Summary) bool {
	return s.Verdict == check.Pass && len(checksWith(s, check.Fail)) > 0
}

// setting names what was run against what.
func setting(s summary.Summary) string {
	setting := "target " + s.Target
	if s.SQS != "" {
		setting += ", SQS " + s.SQS
	}
	return fmt.Sprintf("%s, seed %d", setting, s.Seed)
}

// caveat says that a forecast is one, and is empty for a measurement.
func caveat(s summary.Summary) string {
	if s.Forecast == nil {
		return ""
	}
	caveat := "This is a forecast, played in virtual time: nothing was measured."
	if s.Forecast.Scale > 1 {
		caveat += fmt.Sprintf(" It simulated one event in %s, and scaled the counts up.", format.Number(s.Forecast.Scale))
	}
	return caveat
}

// Totals counts a suite's scenarios. Each is in one of them.
type Totals struct{ Passed, Failed, Known, SetupFailed, Inconclusive, Skipped, Running int }

// Total counts them.
func Total(runs []summary.Summary) (t Totals) {
	for _, s := range runs {
		switch {
		case s.Ending == history.SetupFailed:
			t.SetupFailed++
		case s.Known:
			t.Known++
		case s.Verdict == check.Pass:
			t.Passed++
		case s.Verdict == check.Fail:
			t.Failed++
		case s.Verdict == check.Skipped:
			t.Skipped++
		case s.Verdict == running:
			t.Running++
		default:
			t.Inconclusive++
		}
	}
	return t
}

// ExitCode is 1 for a failure, else 2 for a failed set-up, else 3 if inconclusive, else 0.
// A known failure does not fail a suite, and it proves nothing if every scenario was skipped.
func (t Totals) ExitCode() int {
	switch {
	case t.Failed > 0:
		return 1
	case t.SetupFailed > 0:
		return 2
	case t.Inconclusive > 0 || t.Passed+t.Known == 0:
		return 3
	default:
		return 0
	}
}

func (t Totals) String() string {
	return format.Count(t.Passed) + " passed" + unlessZero(t.Failed, "failed") + unlessZero(t.Known, "failed as known") +
		unlessZero(t.SetupFailed, "failed in set-up") + unlessZero(t.Inconclusive, "inconclusive") +
		unlessZero(t.Skipped, "skipped") + unlessZero(t.Running, "running")
}

// suiteHeadline gives a suite's verdict, how that is said, and its totals.
func suiteHeadline(runs []summary.Summary) headline {
	totals := Total(runs)
	verdict := []check.Verdict{check.Pass, check.Fail, check.Inconclusive, check.Inconclusive}[totals.ExitCode()]
	h := headline{Verdict: verdict, Word: string(verdict), Reason: format.Plural(len(runs), "scenario", "scenarios") + ": " + totals.String()}
	switch forecasts := slices.DeleteFunc(slices.Clone(runs), func(s summary.Summary) bool { return s.Forecast == nil }); len(forecasts) {
	case 0:
	case len(runs):
		h.Word, h.Forecast = verdictWord(summary.Summary{Verdict: h.Verdict, Forecast: forecasts[0].Forecast}), true
	default:
		h.Reason += "; " + format.Plural(len(forecasts), "is a forecast", "are forecasts")
	}
	return h
}

// headline is the top of a page or of a summary.
type headline struct {
	Verdict  check.Verdict `json:"verdict"`
	Word     string        `json:"word"`
	Reason   string        `json:"reason"`
	Forecast bool          `json:"forecast,omitempty"`
}

// heading has no title on a terminal, where it is the last line.
func (h headline) heading(title string) format.Heading {
	style := verdictStyles[h.Verdict]
	if h.Forecast {
		style = format.Note
	}
	return format.Heading{Level: 2, Title: title, Verdict: style.Of(h.Word), Aside: h.Reason}
}

func runHeadline(s summary.Summary) headline {
	h := headline{Verdict: s.Verdict, Word: verdictWord(s), Reason: mainReason(s), Forecast: s.Forecast != nil}
	if s.Ending == history.SetupFailed {
		h.Verdict = check.Fail
	}
	return h
}
