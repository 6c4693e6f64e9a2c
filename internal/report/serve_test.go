package report

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/summary"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func get(t *testing.T, url, host string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, nil)
	must(t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(data)
}

// liveRun feeds a dashboard a run's records, as many at a time as a test asks for.
type liveRun struct {
	mu      sync.Mutex
	judge   *check.Judge
	records []history.Record
	looks   int
}

func watch(d *Dashboard, r *madeRun) *liveRun {
	live := &liveRun{judge: check.New(&r.Header)}
	r.play(func(record history.Record) { live.records = append(live.records, record) })
	d.Watch(r.Scenario, func(use func(*check.Judge)) {
		live.mu.Lock()
		defer live.mu.Unlock()
		live.looks++
		use(live.judge)
	})
	return live
}

func (live *liveRun) advance(t *testing.T, records int) {
	live.mu.Lock()
	defer live.mu.Unlock()
	for _, record := range live.records[:records] {
		must(t, live.judge.Add(record))
	}
	live.records = live.records[records:]
}

func TestDashboardFollowsARunToItsVerdict(t *testing.T) {
	d, r := NewDashboard(), failing()
	url := serve(t, d)
	watch(d, r).advance(t, 7)

	_, body := get(t, url+"/runs/orders/document.json", "")
	var doc runDocument
	must(t, json.Unmarshal([]byte(body), &doc))
	if doc.Verdict != running || strings.Contains(body, "inconclusive") || strings.Contains(body, `"pass"`) || doc.Summary.Metrics.Delivered != 3 {
		t.Errorf("an unfinished run has a verdict: %s", body)
	}
	_, body = get(t, url+"/metrics", "")
	wantAll(t, body, `hookforge_harness_events_total{outcome="accepted",scenario="orders"} 4`,
		`hookforge_harness_deliveries{scenario="orders",state="pending"} 1`, `hookforge_harness_verdict{scenario="orders",verdict="running"} 1`)

	d.Finish("orders", r.save(t, t.TempDir()).Dir, r.judge(t).Result())
	for path, want := range map[string]string{
		"/metrics":                   `hookforge_harness_deliveries{scenario="orders",state="lost"} 1`,
		"/":                          "<title>orders: fail",
		"/document.json":             `"link":"./runs/orders/report.html"`,
		"/runs/orders/failures.txt":  "evt_41",
		"/runs/other/report.html":    "not found",
		"/_assets/uplot/LICENSE":     "MIT License",
		"/runs/orders/document.json": `"sender_id":"evt_41"`,
	} {
		_, body = get(t, url+path, "")
		wantAll(t, body, want)
	}
}

func TestDashboardSparesTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := NewDashboard()
		live := watch(d, newRun(10))
		time.Sleep(time.Minute)
		for range 100 {
			d.runs[0].current()
		}
		if live.looks != 1 {
			t.Errorf("a minute unwatched and 100 requests at once took %d looks", live.looks)
		}

		began, held := time.Now(), time.Duration(0)
		d.Watch("orders", func(use func(*check.Judge)) {
			time.Sleep(time.Second)
			held += time.Second
			use(live.judge)
		})
		for time.Since(began) < 10*time.Minute {
			d.runs[0].current()
			time.Sleep(pollEvery)
		}
		if held == 0 || held > time.Since(began)/30 {
			t.Errorf("slow looks held the run for %v of %v", held, time.Since(began))
		}
	})
}

func TestServersRefuseARebindingName(t *testing.T) {
	for _, url := range []string{serve(t, NewDashboard()), serve(t, NewViewer(t.TempDir()))} {
		for host, want := range map[string]int{
			"": 200, "localhost:8090": 200, "LOCALHOST": 200, "[::1]:8090": 200,
			"rebound.example": 421, "localhost.example:80": 421, "127.0.0.1.example": 421,
		} {
			if status, _ := get(t, url+"/", host); status != want {
				t.Errorf("Host %q got %d", host, status)
			}
		}
	}
}

func TestViewerServesOnlyRunFiles(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "results")
	suite := filepath.Join(root, "night #1")
	must(t, os.MkdirAll(suite, 0o755))
	s := failing().save(t, suite)
	must(t, WriteSuite(suite, []summary.Summary{s}, nil))
	killed := filepath.Base(changed(newRun(10), func(r *madeRun) { r.end = nil }).record(t, suite))
	for _, path := range []string{filepath.Join(outside, SummaryFile), filepath.Join(root, TargetFile), filepath.Join(s.Dir, ".env")} {
		must(t, os.WriteFile(path, []byte("private"), 0o644))
	}
	must(t, os.Symlink(filepath.Join(outside, SummaryFile), filepath.Join(s.Dir, LogFile)))

	url := serve(t, NewViewer(root))
	const night = "/runs/night%20%231/"
	run := night + filepath.Base(s.Dir) + "/"
	for path, want := range map[string]string{
		"/": `"link":".` + run + PageFile, run + PageFile: "<title>orders: fail", run + FailuresFile: "evt_41",
		night + JUnitFile: "<testsuites", night + killed + "/" + PageFile: "<title>orders: inconclusive",
	} {
		_, body := get(t, url+path, "")
		wantAll(t, body, want)
	}
	for _, path := range []string{run + ".env", run + LogFile, run, "/runs/" + TargetFile, "/runs/..%2F" + SummaryFile, "/runs/../" + SummaryFile} {
		if status, body := get(t, url+path, ""); status != http.StatusNotFound {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
	_, body := get(t, serve(t, NewViewer(s.Dir))+"/", "")
	wantAll(t, body, "<title>orders: fail")
}

func TestProgress(t *testing.T) {
	counts := ledger.Counts{Planned: 2000, Unsent: 500, Accepted: 1500, Delivered: 1400, Pending: 100}
	const line = "a: load 3s, 1,500/2,000 sent, 1,400 delivered, 100 pending"
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		p := NewProgress(&log)
		for range 60 {
			p.Update("a", "load", 3*time.Second, counts)
			time.Sleep(200 * ms)
		}
		p.Close()
		if want := strings.Repeat(line+"\n", 2); log.String() != want {
			t.Errorf("12 s of a log: %q", log.String())
		}
	})

	var screen bytes.Buffer
	p := &Progress{w: &screen, live: true}
	p.Update("a", "load", 3*time.Second, counts)
	p.Update("b", "draining", time.Second, counts)
	p.Done("b")
	p.Above(func() { screen.WriteString("PASS b\n") })
	p.Close()
	p.Update("a", "load", 4*time.Second, counts)
	if want := strings.Join([]string{"", line, "a load 3s · b draining 1s", line, "PASS b\n", line, ""}, eraseLine); screen.String() != want {
		t.Errorf("a terminal got %q", screen.String())
	}
}
