package capacity

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/testenv"
)

const awkward = "<b id=mine>a</b>|*b*\x1b[2J</script>"

// sweepOf reports on searches of made-up senders, each with its ceiling. One with none is broken.
func sweepOf(key string, ceilings ...float64) *Report {
	study := &Study{Question{Need: 1000, Headroom: 0.3, Price: 0.4, Sweep: Sweep{Key: key}}, []variant{{leftOut: []string{awkward}}}}
	var results []Result
	for _, ceiling := range ceilings {
		var steps []Step
		for _, rate := range []float64{50, 100, 104, 200, 208} {
			s := Step{Rate: rate, OfferedRate: 2 * rate, Confirms: rate == ceiling, Outcome: Held, SQSRequests: new(500), Sender: &Usage{0.1, 1 << 25}}
			s.Counts.Deliveries, s.Counts.Attempts = 1000, 1500
			if rate > ceiling {
				s.Outcome, s.Reason, s.Evidence = Growing, awkward, Evidence{BacklogGrowth: 1, FullSlots: 4, SlotsGroup: awkward}
			}
			if ceiling == 0 {
				s.FailedChecks = map[string]int{"no-loss": 1}
			}
			steps = append(steps, s)
		}
		in := twoCores
		if key != "" {
			in.value = awkward + strings.Repeat("x", len(results))
			in.label = key + "=" + in.value
		}
		results = append(results, study.conclude(steps, nil, in))
	}
	return study.newReport(history.Header{Scenario: awkward, Description: awkward, Target: awkward, SQS: "embedded", Started: time.Now()}, results)
}

func write(t *testing.T, r *Report) (dir string, read func(name string) string) {
	dir = t.TempDir()
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir, func(name string) string {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		return string(data)
	}
}

func TestTheTopOfTheJSONIsTheBestValue(t *testing.T) {
	_, read := write(t, sweepOf("key", 100, 200))
	var top map[string]any
	if err := json.Unmarshal([]byte(read(JSONFile)), &top); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]any{
		"verdict": "pass", "max_rate": 200.0, "max_delivery_rate": 400.0, "max_attempt_rate": 600.0, "replicas": 1.0, "lower_bound": false,
		"requests_per_delivery": 0.5, "dollars_per_million": 0.2, "replicas_needed": 7.0,
	} {
		if top[name] != want {
			t.Errorf("%s is %v, want %v", name, top[name], want)
		}
	}
}

func TestOneBrokenValueFailsASweep(t *testing.T) {
	if r := sweepOf("key", 200, 0); r.Verdict != check.Fail || !strings.Contains(r.Answer, "broken") {
		t.Errorf("%s: %s", r.Verdict, r.Answer)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	for _, r := range []*Report{sweepOf("", 100), sweepOf(awkward, 100, 0)} {
		var terminal strings.Builder
		r.Print(&terminal)
		PrintStep(&terminal, awkward, r.Results[0].Steps[4])
		if text := terminal.String(); strings.Contains(text, "\x1b") || !strings.Contains(text, "<b id=mine>") {
			t.Error(text)
		}
		_, read := write(t, r)
		text := strings.NewReplacer(`\<`, "", `\|`, "", `\*`, "").Replace(read(MarkdownFile))
		if strings.ContainsAny(text, "<\x1b") || strings.Contains(text, "*b*") || !strings.Contains(text, "not AWS") {
			t.Error(read(MarkdownFile))
		}
	}
}

func TestPagesInABrowser(t *testing.T) {
	path, err := exec.LookPath("google-chrome")
	if err != nil {
		path = testenv.Program(t, "chromium")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()

	study := &Study{variants: make([]variant, 1)}
	for want, r := range map[string]*Report{
		"Limited by delivery slots": sweepOf("", 100),
		"broken, not overloaded":    sweepOf("", 0),
		"The highest rate, by":      sweepOf(awkward, 100, 200, 0),
		"No rate is known to hold":  study.newReport(history.Header{Scenario: awkward}, []Result{study.conclude(nil, interrupted, twoCores)}),
	} {
		dir, _ := write(t, r)
		if err := chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.Join(dir, PageFile))); err != nil {
			t.Fatal(err)
		}
		text, err := chromedp.Run(ctx, chromedp.Evaluate[string](`
			doc = JSON.parse(document.getElementById("document").textContent);
			doc.results.forEach((_, i) => opened.set("value " + i, true));
			draw(doc);
			document.getElementById("mine") ? "markup" : document.querySelector("main").innerText`))
		if err != nil || !strings.Contains(text, want) || !strings.Contains(text, "<b id=mine>") {
			t.Errorf("want %q, got %v and:\n%s", want, err, text)
		}
		for _, slip := range []string{"undefined", "NaN", "[object", "null", "false"} {
			if strings.Contains(text, slip) {
				t.Errorf("%q on the page:\n%s", slip, text)
			}
		}
	}
}
