package report

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/testenv"
)

// browser is one tab, with all that it has logged and asked for since its page was opened.
type browser struct {
	ctx context.Context

	mu                   sync.Mutex
	complaints, requests []string
}

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("google-chrome")
	if err != nil {
		path = testenv.Program(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	b := &browser{}
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(b.hear))
	t.Cleanup(cancel)
	return b
}

func (b *browser) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, fmt.Sprint("console.", e.Type))
	case *log.EventEntryAdded:
		b.complaints = append(b.complaints, e.Entry.Text)
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	}
}

// visit opens a page and looks at it. It may complain of nothing, and ask for nothing but itself or its own server's files.
func (b *browser) visit(t *testing.T, address string, look func()) {
	t.Helper()
	own := address
	if parsed, _ := url.Parse(address); parsed.Host != "" {
		own = "http://" + parsed.Host + "/"
	}
	must(t, chromedp.Do(b.ctx, chromedp.Navigate(address)))
	look()
	must(t, chromedp.Do(b.ctx, chromedp.Navigate("about:blank")))

	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.complaints) > 0 || len(b.requests) == 0 {
		t.Errorf("%s, in %d requests: %q", address, len(b.requests), b.complaints)
	}
	for _, request := range b.requests {
		if !strings.HasPrefix(request, own) && !strings.HasPrefix(request, "data:") {
			t.Errorf("%s asked for %s", address, request)
		}
	}
	b.complaints, b.requests = nil, nil
}

func (b *browser) eval(t *testing.T, script string) string {
	t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	must(t, err)
	return value
}

func (b *browser) await(t *testing.T, condition string) {
	t.Helper()
	// chromedp.Poll may run in the context of the page before.
	held, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`new Promise((settle) => {
		const look = () => (`+condition+`) && settle(true);
		new MutationObserver(look).observe(document, {subtree: true, childList: true, attributes: true});
		setTimeout(settle, 60000, false);
		look();
	})`, chromedp.EvalAwaitPromise))
	if err != nil || !held {
		t.Fatalf("%s: %v, with %q\n%s", condition, err, b.complaints, b.eval(t, "document.body.innerText"))
	}
}

func (b *browser) awaitText(t *testing.T, text string) {
	t.Helper()
	b.await(t, `document.querySelector("main").textContent.includes(`+strconv.Quote(text)+`)`)
}

// text opens every fold first.
func (b *browser) text(t *testing.T) string {
	t.Helper()
	b.eval(t, `document.querySelectorAll("details").forEach((fold) => (fold.open = true))`)
	b.await(t, `!document.querySelector("details > summary:only-child")`)
	text := b.eval(t, `document.querySelector("main").innerText`)
	for _, slip := range []string{"undefined", "NaN", "[object", "null", "false"} {
		if strings.Contains(text, slip) {
			t.Errorf("%q on the page:\n%s", slip, text)
		}
	}
	return text
}

func fileURL(path ...string) string { return "file://" + filepath.Join(path...) }

func TestPagesInABrowser(t *testing.T) {
	b, suite := newBrowser(t), t.TempDir()
	forecast := changed(newRun(1), func(r *madeRun) {
		r.Scenario, r.Seed, r.Forecast = "peak", 1<<63+1, &history.Forecast{Scale: 50, Assumptions: []string{"unlimited speed"}}
	})
	runs := []summary.Summary{
		failing().save(t, suite), hostileRun().save(t, suite), forecast.save(t, suite),
		ended(history.SetupFailed, "no canary").save(t, suite), ended(history.Skipped, "no DLQ").save(t, suite),
		changed(newRun(0), func(r *madeRun) { r.Scenario, r.end = "empty", nil }).save(t, suite),
	}
	against := compare([]summary.Summary{newRun(200).save(t, t.TempDir()), hostileRun().summary(t), runs[3]}, runs, nil)
	must(t, WriteSuite(suite, runs, &against))

	t.Run("a failed run, offline", func(t *testing.T) {
		b.visit(t, fileURL(runs[0].Dir, PageFile), func() {
			wantAll(t, b.text(t), "FAIL orders", "None just vanishes", "r1-41 evt_41 partner", "partner 100 97 1 1 1 0",
				"service: kill 600ms to 800ms", "The slowest delivery", "arrived in the dead-letter queue", "hookforge run orders.yaml")
			painted := `[...document.querySelectorAll("canvas")].filter((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean)).length`
			if got := b.eval(t, painted); got != "7" {
				t.Errorf("%s of 7 charts are drawn", got)
			}

			b.eval(t, `(over = document.querySelector(".u-over"), over.dispatchEvent(new MouseEvent("mouseenter", {clientX: over.getBoundingClientRect().x + 50, clientY: over.getBoundingClientRect().y + 9})))`)
			b.await(t, `document.querySelectorAll(".legend > output:not(:empty)").length === 5`) // the charts over time share one cursor

			must(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 700)))
			if width := b.eval(t, "document.documentElement.scrollWidth"); width != "360" && width != "345" { // less a scroll bar
				t.Errorf("it is %s wide on a phone", width)
			}
			must(t, chromedp.Do(b.ctx, chromedp.ResetViewport()))
		})
	})

	t.Run("every other saved page", func(t *testing.T) {
		const markup = "</script><img src=x onerror=alert(1)><!--"
		for address, wanted := range map[string][]string{
			fileURL(runs[1].Dir, PageFile):   {"published: declined with 400 after 1ms: " + markup, "in group " + markup, "description: " + markup},
			fileURL(runs[2].Dir, PageFile):   {"FORECAST: WOULD PASS", "nothing was measured", "unlimited speed", "seed 9223372036854775809"},
			fileURL(runs[3].Dir, PageFile):   {"SET-UP FAILED", "no canary"},
			fileURL(runs[4].Dir, PageFile):   {"SKIPPED", "no DLQ"},
			fileURL(runs[5].Dir, PageFile):   {"INCONCLUSIVE", "the history ends early"},
			fileURL(suite, IndexFile):        {"FAIL Suite 6 scenarios", "1 is a forecast", "s" + markup, "Against the baseline, the verdict went from pass to fail"},
			fileURL(suite, ComparisonFile):   {"REGRESSION", "lost 0 1 +1 0", "Delivered, per second", "kept only its summary", markup},
			serve(t, NewViewer(suite)) + "/": {"6 runs in", "s" + markup},
		} {
			b.visit(t, address, func() {
				wantAll(t, b.text(t), wanted...)
				if b.eval(t, "document.images.length") != "0" {
					t.Errorf("markup became an element in %s", address)
				}
			})
		}
	})

	t.Run("a page of another kind", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "own.html")
		must(t, page.Page{Kind: "own", Document: []int{1200}, Script: `pages.own = (doc) => tiles([["Ceiling", fmt.rate(doc[0])]]);`}.Save(path))
		b.visit(t, fileURL(path), func() { wantAll(t, b.text(t), "Ceiling 1,200/s") })
	})

	t.Run("live", func(t *testing.T) {
		d, r := NewDashboard(), failing()
		address := serve(t, d)
		d.Watch("orders", nil)
		b.visit(t, address+"/", func() {
			b.awaitText(t, "Setting up")
			live := watch(d, r)
			live.advance(t, 10)
			b.awaitText(t, "5 of 200 events accepted so far")
			if text := b.text(t); !strings.Contains(text, "RUNNING") || strings.Contains(text, "INCONCLUSIVE") {
				t.Errorf("mid-run:\n%s", text)
			}
			live.advance(t, 4)
			b.awaitText(t, "7 of 200 events accepted so far")
			d.Finish("orders", runs[0].Dir, r.judge(t).Result())
			b.awaitText(t, "evt_41")
			wantAll(t, b.eval(t, "document.title"), "orders: fail")
		})
		b.visit(t, address+"/"+IndexFile, func() {
			wantAll(t, b.text(t), "RUNNING Dashboard")
			d.Linger()
			b.await(t, `document.body.dataset.verdict === "fail"`)
		})
	})
}
