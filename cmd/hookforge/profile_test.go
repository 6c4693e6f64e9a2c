package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/klauspost/compress/zstd"
)

// records is the run's history.
func (r *trial) records() (records []history.Record) {
	r.t.Helper()
	unpack, _ := zstd.NewReader(nil)
	defer unpack.Close()
	packed, _ := os.ReadFile(filepath.Join(r.dir, history.FileName))
	text, err := unpack.DecodeAll(packed, nil)
	for line := range bytes.Lines(text) {
		var record history.Record
		err = errors.Join(err, json.Unmarshal(line, &record))
		records = append(records, record)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return records
}

func TestTheReferenceServiceFollowsChanges(t *testing.T) {
	r := newTrial(t, `
load: [{rate: 40/s, for: 1500ms}]
endpoints: [{name: kept, count: 2}, {name: gone}]
drain: 2s
chaos:
  - {at: 100ms, endpoints: kept, change: rotate}
  - {at: 100ms, endpoints: kept, change: rotate}
  - {at: 200ms, endpoints: kept, change: move}
  - {at: 200ms, endpoints: gone, change: delete}`)
	r.start().finish()
	var done []string
	var last history.Attempt
	changing := map[string]bool{}
	for _, record := range r.records() {
		if c := record.Chaos; c != nil {
			if c.Subject != history.Endpoints || changing[c.Group] != c.Recovered || c.StepTraits != (history.StepTraits{Releases: c.Action == "delete"}) {
				t.Errorf("%+v", c)
			}
			if changing[c.Group] = !c.Recovered; c.Recovered {
				done = append(done, c.Action+" "+c.Group+c.Error)
			}
		}
		if a := record.Attempt; a != nil {
			if last = *a; a.Signature != "" {
				t.Errorf("%+v", a)
			}
		}
	}
	slices.Sort(done)
	if got := strings.Join(done, ", "); got != "delete gone, move kept, rotate kept, rotate kept" || last.Arrived < time.Second || last.Ignores != 0 {
		t.Errorf("%s; the last attempt was %+v\n%s", got, last, &r.output)
	}
}

func TestHurryRunsThroughTheLoadAndTheDrain(t *testing.T) {
	// The set-up makes the folder, and so every later run fails.
	r := against(t, rightKey, "promises", "delivery: {payload_path: data}\nhurry: [{run: [mkdir, $dir/once]}]\npromises")
	r.Args = append(r.Args, "--set", "load=[{rate: 4/s, for: 1s}]")
	r.start().finish()
	records := r.records()
	var hurries []history.Hurry
	for _, record := range records {
		if record.Hurry != nil {
			hurries = append(hurries, *record.Hurry)
		}
	}
	if !records[0].Header.Sees.Hurry || len(hurries) < 2 || hurries[1].From-hurries[0].To < time.Second || !strings.Contains(hurries[0].Error, "hurry step 1") {
		t.Errorf("%+v\n%s", hurries, &r.output)
	}
}

func TestAFailedSetUpShowsItsEvidenceAndMakesWayForTheNextRun(t *testing.T) {
	const step = "delivery: {payload_path: data}\nbefore: [{run: [sh, -c, 'touch $dir/state; echo one; echo two; exit STATUS']}]\npromises"
	failed := against(t, rightKey, "promises", strings.Replace(step, "STATUS", "1", 1))
	code, _ := failed.start().finish()
	markdown, _ := os.ReadFile(filepath.Join(failed.dir, "..", report.MarkdownFile))
	_, kept := os.Stat(filepath.Join(failed.dir, "dir", "state"))
	if code != 2 || kept != nil || !strings.Contains(failed.output.String(), "\n    one\n    two\n") || !bytes.Contains(markdown, []byte("\n\n      one\n      two\n")) {
		t.Errorf("exit %d, %v\n%s\n%s", code, kept, &failed.output, markdown)
	}

	mended := against(t, rightKey, "promises", strings.Replace(step, "STATUS", "0", 1))
	mended.Args, mended.dir = append(mended.Args, "--out", filepath.Dir(failed.dir), "--scale", "0.5"), failed.dir
	code, s := mended.start().finish()
	if _, kept = os.Stat(filepath.Join(mended.dir, "dir")); code != 0 || kept == nil || s.Metrics.Delivered != 2 || !strings.HasSuffix(s.Rerun, "--scale 0.5") {
		t.Errorf("exit %d, %s\n%s", code, s.Rerun, &mended.output)
	}
}

func TestAnUnknownProcessSkipsTheScenario(t *testing.T) {
	r := newTrial(t, fewEvents+"chaos: [{service: kill, process: worker}]")
	if _, s := r.start().finish(); s.Ending != history.Skipped || !strings.Contains(s.Reasons[0], `a process named "worker"`) {
		t.Error(&r.output)
	}
}

func TestCanariesPassARateLimitAndAreInNoFigure(t *testing.T) {
	r := newTrial(t, "load: [{burst: 1}]\nendpoints: [{count: 150}]\nservice: {rate_limit: 100/s}")
	code, s := r.start().finish()
	if m := s.Metrics; code != 0 || m.Accepted != 1 || m.Attempts != 1 || *m.MaxInFlight != 1 || *m.SQSRequests > 30 {
		t.Errorf("exit %d, %d in flight, %d SQS requests\n%s", code, *m.MaxInFlight, *m.SQSRequests, &r.output)
	}
}

func TestTheProfileIsSuspectedOnlyIfNoAttemptAgreedWithIt(t *testing.T) {
	for changed, suspected := range map[string]bool{`"hookforge"`: true, "-canary": false} {
		// This sender changes the payloads that hold that text.
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bytes.Contains(body, []byte(changed)) {
				body = bytes.Replace(body, []byte("{"), []byte(`{"added":1,`), 1)
			}
			if answer, err := http.Post(r.URL.Query().Get("to"), "application/json", bytes.NewReader(body)); err == nil {
				answer.Body.Close()
			}
		}))
		defer server.Close()
		r := newTrial(t, fewEvents+"drain: 200ms", "--target", "sender.yaml")
		r.write("sender.yaml", "publish: {request: 'POST "+server.URL+"/?to=$url'}")
		_, s := r.start().finish()
		if slices.ContainsFunc(s.Notes, func(n summary.Note) bool { return strings.Contains(n.Text, "delivery section may be wrong") }) != suspected {
			t.Error(&r.output)
		}
	}
}
