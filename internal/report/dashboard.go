package report

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/summary"
)

const (
	// A page asks again this often, and stops once it has the final document.
	pollEvery    = time.Second
	documentFile = "document.json"
)

// Dashboard serves the live pages of the runs that it watches, and their Prometheus metrics.
type Dashboard struct {
	http.Handler
	mu     sync.Mutex
	runs   []*watched
	polled atomic.Pointer[time.Time]
	over   atomic.Bool
}

// NewDashboard watches nothing yet.
func NewDashboard() *Dashboard {
	d := &Dashboard{}
	mux := http.NewServeMux()
	mux.Handle("GET "+page.AssetsPath, page.Assets())
	mux.Handle("GET /metrics", d.metrics())
	mux.HandleFunc("GET /{$}", d.serveHome)
	mux.HandleFunc("GET /"+IndexFile, func(w http.ResponseWriter, r *http.Request) { d.servePage(w, r, d.index().page()) })
	mux.HandleFunc("GET /"+documentFile, func(w http.ResponseWriter, _ *http.Request) { d.serveDocument(w, d.index()) })
	mux.HandleFunc("GET /runs/{scenario}/{file}", d.serveRun)
	d.Handler = page.Guard(mux)
	return d
}

// Watch adds a run. snapshot calls use with the run's judge, under the lock that guards it, or not at all if there is none yet.
func (d *Dashboard) Watch(scenario string, snapshot func(use func(*check.Judge))) {
	run := d.add(scenario)
	run.mu.Lock()
	defer run.mu.Unlock()
	run.snapshot = snapshot
}

// Finish shows a run's result from now on, and the files in dir. It need not have been watched, or judged.
func (d *Dashboard) Finish(scenario, dir string, r check.Result) {
	run := d.add(scenario)
	run.mu.Lock()
	defer run.mu.Unlock()
	if r.Ledger != nil {
		run.document = new(newRunDocument(r, summary.New(r)))
		run.document.addFolder(dir)
	}
	run.snapshot, run.dir = nil, dir
}

// Linger marks the last run as over. If a page is open, it waits long enough for that to fetch the verdict.
func (d *Dashboard) Linger() {
	d.over.Store(true)
	if polled := d.polled.Load(); polled != nil && time.Since(*polled) < 3*pollEvery {
		time.Sleep(pollEvery * 3 / 2)
	}
}

func (d *Dashboard) add(scenario string) *watched {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.runs, func(run *watched) bool { return run.scenario == scenario })
	if i < 0 {
		i, d.runs = len(d.runs), append(d.runs, &watched{scenario: scenario})
	}
	return d.runs[i]
}

func (d *Dashboard) watching() []*watched {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.runs)
}

func (d *Dashboard) index() suiteDocument {
	doc := suiteDocument{Title: "Dashboard", Runs: []runRow{}}
	var runs []summary.Summary
	for _, run := range d.watching() {
		s := run.summary()
		runs, doc.Runs = append(runs, s), append(doc.Runs, newRunRow(s, link("runs", run.scenario, PageFile), nil))
	}
	doc.headline = suiteHeadline(runs)
	if !d.over.Load() {
		doc.Verdict, doc.Word = running, string(running)
	}
	return doc
}

func (d *Dashboard) serveHome(w http.ResponseWriter, r *http.Request) {
	to := link(IndexFile)
	if runs := d.watching(); len(runs) == 1 {
		to = link("runs", runs[0].scenario, PageFile)
	}
	http.Redirect(w, r, to, http.StatusFound)
}

func (d *Dashboard) serveRun(w http.ResponseWriter, r *http.Request) {
	runs := d.watching()
	i := slices.IndexFunc(runs, func(run *watched) bool { return run.scenario == r.PathValue("scenario") })
	switch file := r.PathValue("file"); {
	case i < 0:
		http.NotFound(w, r)
	case file == PageFile:
		d.servePage(w, r, runs[i].current().page())
	case file == documentFile:
		d.serveDocument(w, runs[i].current())
	default:
		serveRunFile(w, r, runs[i].folder(), file)
	}
}

func (d *Dashboard) servePage(w http.ResponseWriter, r *http.Request, p page.Page) {
	d.polled.Store(new(time.Now()))
	p.Poll = documentFile
	p.ServeHTTP(w, r)
}

func (d *Dashboard) serveDocument(w http.ResponseWriter, document any) {
	d.polled.Store(new(time.Now()))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(document)
}
