package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
)

// wantAll ignores how the text is wrapped and aligned.
func wantAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, want := range wanted {
		if !strings.Contains(flat, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func printed(print func(io.Writer)) string {
	var text bytes.Buffer
	print(&text)
	return text.String()
}

func ended(ending history.Ending, reason string) *madeRun {
	r := newRun(0)
	r.Scenario, r.end = string(ending), &history.End{Ending: ending, Reason: reason}
	return r
}

func TestTheHistoryAloneReproducesTheSummary(t *testing.T) {
	for _, r := range []*madeRun{newRun(50), failing(), hostileRun(), ended(history.Skipped, "no DLQ"), ended(history.SetupFailed, "no canary")} {
		live := r.save(t, t.TempDir())
		again := reportAgain(t, r.record(t, t.TempDir()))
		if want, got := content(t, live.Dir, SummaryFile), content(t, again.Dir, SummaryFile); got != want {
			t.Errorf("from the history:\n%s\nlive:\n%s", got, want)
		}
		read, err := summary.Read(live.Dir)
		must(t, err)
		if data, _ := read.JSON(); string(data) != content(t, live.Dir, SummaryFile) {
			t.Errorf("%q changes when it is read and written", r.Scenario)
		}
	}
}

func TestACutHistoryIsInconclusive(t *testing.T) {
	whole := content(t, newRun(400).record(t, t.TempDir()), history.FileName)
	for _, size := range []int{len(whole) / 3, len(whole) * 2 / 3} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, history.FileName), []byte(whole[:size]), 0o644))
		s := reportAgain(t, dir)
		if code := Total([]summary.Summary{s}).ExitCode(); code != 3 || s.Ending != summary.CutShort || s.Metrics.Delivered == 0 || s.Metrics.Lost > 0 {
			t.Errorf("cut at %d: exit %d, ending %s, %+v", size, code, s.Ending, s.Metrics.Counts)
		}
	}
}

func TestFailuresNameTheEventAndItsFault(t *testing.T) {
	s := failing().save(t, t.TempDir())
	wantAll(t, content(t, s.Dir, FailuresFile),
		"== no-loss: 1 violation", "event r1-41 sender's ID evt_41 endpoint 1, in group partner", "outcome lost: after 1 attempt",
		"faults met the receiver's 503; partner: 503 from 0.400s to 0.500s; service: kill from 0.600s to 0.800s", "0.418s attempt 1: 503",
		"== expect partner.exhausted == 0", "event r1-7 sender's ID evt_7", "3.070s arrived in the dead-letter queue", "hookforge run orders.yaml")

	_, err := WriteRun(s.Dir, newRun(10).judge(t).Result())
	must(t, err)
	if exists(s.Dir, FailuresFile) {
		t.Error("a pass kept an earlier failures.txt")
	}
}

func TestALossAfterAFaultNamesIt(t *testing.T) {
	s := newRun(200).with(nil, 150).killed(600*ms).save(t, t.TempDir())
	wantAll(t, content(t, s.Dir, FailuresFile), "faults met before it was published, service: kill from 0.600s to 0.800s")
}

func TestAFailedSetUpShowsTheSendersLog(t *testing.T) {
	dir := ended(history.SetupFailed, "the canary never arrived").record(t, t.TempDir())
	must(t, os.WriteFile(filepath.Join(dir, LogFile), []byte(strings.Repeat("noise\n", 9000)+"listen: address in use\n"), 0o644))
	reportAgain(t, dir)
	wantAll(t, content(t, dir, FailuresFile), "SET-UP FAILED", "the canary never arrived", "listen: address in use")
}

func TestExplain(t *testing.T) {
	path, err := FindHistory(filepath.Dir(failing().save(t, t.TempDir()).Dir))
	must(t, err)
	for name, want := range map[string]string{
		"":      "event r1-41 sender's ID evt_41 endpoint 1, in group partner violation no-loss:",
		"r1-43": "attempt 2: 200 after 1ms; 999ms since the last",
		"evt_9": "event r1-9 sender's ID evt_9 endpoint 1, in group partner outcome rejected",
		"0":     "outcome delivered 2ms after its scheduled time, with 1 attempt faults met none",
	} {
		wantAll(t, printed(func(w io.Writer) { must(t, Explain(w, path, name)) }), want)
	}
	for _, name := range []string{"r1-200", "other-3", "evt_999", "-1"} {
		if err := Explain(io.Discard, path, name); err == nil || !strings.Contains(err.Error(), "r1-0 to r1-199") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestClosingSummary(t *testing.T) {
	wantAll(t, printed(func(w io.Writer) { Print(w, failing().summary(t)) }),
		"FAIL orders", "shops 100 100 0 0 0 0", "partner 100 97 1 1 1 0", "all 200 197 1 1 1 0", "197 took 1, 2 took 2, 1 took 3", "DLQ 1 arrival",
		"fail no-loss: 1 violation", "skipped signature-valid: the target's profile has no", "fail expect partner.exhausted == 0: got 1")
}

func manyGroups(groups int) *madeRun {
	r := newRun(2*groups).with(dead, groups-1)
	r.Groups = nil
	for i := range groups {
		r.Groups = append(r.Groups, history.Group{Name: fmt.Sprint(i, strings.Repeat("店", 30)), Count: 1, Weight: 1,
			Windows: []history.Window{{From: time.Duration(i) * ms, Label: "503"}}})
	}
	return r
}

func TestManyGroupsFloodNeitherTerminalNorPage(t *testing.T) {
	s := manyGroups(700).save(t, t.TempDir())
	text := printed(func(w io.Writer) { Print(w, s); PrintLine(w, s) })
	wantAll(t, text, "699店", "summary.json has all 700")
	for i, line := range strings.Split(text, "\n") {
		if i > 50 || format.Width(line) > 100 {
			t.Fatalf("line %d is %d wide:\n%s", i, format.Width(line), text)
		}
	}
	if size := len(content(t, s.Dir, PageFile)); size > 1<<20 {
		t.Errorf("the page has %d bytes", size)
	}
}

func TestAForecastSaysSoEverywhere(t *testing.T) {
	r, suite := newRun(10), t.TempDir()
	r.Forecast = &history.Forecast{Scale: 50, Assumptions: []string{"the sender is never the limit"}}
	s := r.save(t, suite)
	runs := []summary.Summary{s}
	must(t, WriteSuite(suite, runs, nil))
	wantAll(t, printed(func(w io.Writer) { Print(w, s) }), "FORECAST: WOULD PASS", "nothing was measured", "one event in 50", "never the limit")
	wantAll(t, printed(func(w io.Writer) { PrintLine(w, s) }), "FORECAST: WOULD PASS")
	wantAll(t, printed(func(w io.Writer) { PrintSuite(w, runs) }), "FORECAST: WOULD PASS")
	wantAll(t, content(t, s.Dir, SummaryFile), `"forecast": { "scale": 50`)
	wantAll(t, content(t, s.Dir, PageFile), "<title>orders: forecast: would pass")
	wantAll(t, content(t, suite, MarkdownFile), "## HookForge: forecast: would pass", "one event in 50", "never the limit")
	wantAll(t, content(t, suite, JUnitFile), `name="orders (forecast)"`)
	wantAll(t, compare(runs, []summary.Summary{newRun(500).summary(t)}, nil).Markdown(), "with a forecast", "the baseline is a forecast, and the new run a measurement")
}

// JUnit must be red exactly when the exit code is.
func TestExitCodeAndJUnit(t *testing.T) {
	known, intended, cut := newRun(50).with(dropped, 3), newRun(50).with(dropped, 3), newRun(50)
	known.KnownFailures, intended.MustFail, cut.end = []string{"no-loss"}, []string{"no-loss"}, nil
	pass, fail, skipped, broken := newRun(50), failing(), ended(history.Skipped, "no DLQ"), ended(history.SetupFailed, "no canary")
	for name, test := range map[string]struct {
		runs                   []*madeRun
		code, failures, errors int
	}{
		"pass":                       {[]*madeRun{pass, skipped}, 0, 0, 0},
		"known failure":              {[]*madeRun{known}, 0, 0, 0},
		"must fail":                  {[]*madeRun{intended}, 0, 0, 0},
		"all skipped":                {[]*madeRun{skipped}, 3, 0, 1},
		"inconclusive":               {[]*madeRun{pass, cut}, 3, 0, 1},
		"set-up outranks that":       {[]*madeRun{cut, broken}, 2, 0, 2},
		"a failure outranks it, too": {[]*madeRun{broken, fail}, 1, 3, 1},
	} {
		var runs []summary.Summary
		for _, r := range test.runs {
			runs = append(runs, r.summary(t))
		}
		data, err := junitXML(runs, nil)
		must(t, err)
		var all junitSuites
		must(t, xml.Unmarshal(data, &all))
		if code := Total(runs).ExitCode(); code != test.code || all.Failures != test.failures || all.Errors != test.errors ||
			all.Failures != bytes.Count(data, []byte("<failure")) || all.Tests != bytes.Count(data, []byte("<testcase")) {
			t.Errorf("%s: exit %d with\n%s", name, code, data)
		}
	}
}

func TestMarkupStaysText(t *testing.T) {
	suite, healthy := t.TempDir(), hostileRun()
	healthy.answers, healthy.refusal = newRun(0).answers, ""
	s := hostileRun().save(t, suite)
	runs := []summary.Summary{s}
	against := compare([]summary.Summary{healthy.summary(t)}, runs, nil)
	must(t, WriteSuite(suite, runs, &against))
	path, err := FindHistory(s.Dir)
	must(t, err)
	terminal := printed(func(w io.Writer) {
		Print(w, s)
		PrintLine(w, s)
		PrintSuite(w, runs)
		against.Print(w)
		must(t, Explain(w, path, "1"))
		fmt.Fprintln(w, (&runProgress{scenario: s.Scenario}).line())
	})
	markdown, junit := content(t, suite, MarkdownFile), content(t, suite, JUnitFile)
	for name, text := range map[string]string{"terminal": terminal, "failures": content(t, s.Dir, FailuresFile), "Markdown": markdown, "JUnit": junit} {
		steers := func(r rune) bool { return r != '\n' && unicode.IsControl(r) || r == '\u202e' }
		if strings.ContainsFunc(text, steers) || !utf8.ValidString(text) || strings.Contains(text, "\n# h") || !strings.Contains(text, `x1b`) {
			t.Errorf("%s: %q", name, text)
		}
	}
	for line := range strings.Lines(markdown) {
		for _, markup := range []string{"<img", "</script", "<!--", " |**", "[l](", "`c`", "http://"} {
			if strings.Contains(line, markup) && !strings.HasPrefix(line, "    ") { // an indented line is a code block
				t.Errorf("%q is live in Markdown: %s", markup, line)
			}
		}
	}
	var all junitSuites
	must(t, xml.Unmarshal([]byte(junit), &all))
	if got := all.Suites[0].Name; got != format.Plain(s.Scenario) {
		t.Errorf("JUnit names it %q", got)
	}
}

func TestReadingRefusesWhatIsNoRun(t *testing.T) {
	for text, want := range map[string]string{
		"":              "unexpected end of JSON",
		`{"name": "x"}`: "is not a run's summary",
		`{"scenario": "s", "verdict": "pass", "format": 9}`: "format 9",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, SummaryFile), []byte(text), 0o644))
		if _, err := ReadSuite(dir); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("%q: %v", text, err)
		}
	}
	suite := t.TempDir()
	if _, err := ReadSuite(suite); err == nil {
		t.Error("an empty folder passed for a suite")
	}
	newRun(2).save(t, suite)
	newRun(2).save(t, suite)
	if _, err := ReadSuite(suite); err == nil || !strings.Contains(err.Error(), `both runs of "orders"`) {
		t.Errorf("two runs of one scenario: %v", err)
	}
}

// BenchmarkReport is what `hookforge report` does for five million deliveries, one in fifty of them retried.
func BenchmarkReport(b *testing.B) {
	r := newRun(5_000_000)
	r.gap, r.LoadEnds, r.end.At = 100*time.Microsecond, 500*time.Second, 520*time.Second
	r.answers = func(event int) []int {
		switch {
		case event%10_000 == 1:
			return dead
		case event%50 == 1:
			return retried
		default:
			return []int{200}
		}
	}
	dir := r.record(b, b.TempDir())
	for b.Loop() {
		if s := reportAgain(b, dir); s.Verdict != check.Pass || s.Metrics.Deliveries != r.Planned {
			b.Fatal(s.Reasons)
		}
	}
	b.ReportMetric(float64(len(content(b, dir, PageFile))), "page-bytes")
}
