package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookforge/hookforge/internal/capacity"
	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/summary"
)

func startSearch(t *testing.T, scenario string, args ...string) *trial {
	r := newTrial(t, scenario, args...)
	r.Args[1] = "capacity"
	return r.start()
}

func (r *trial) finishSearch(wantCode int) (found capacity.Report) {
	r.t.Helper()
	code := codeOf(r.Wait())
	data, err := os.ReadFile(filepath.Join(r.dir, capacity.JSONFile))
	if err == nil {
		err = json.Unmarshal(data, &found)
	}
	if err != nil || code != wantCode {
		r.t.Fatalf("exit %d, %v\n%s", code, err, &r.output)
	}
	for _, result := range found.Results {
		for _, step := range result.Steps {
			if summary, err := summary.Read(filepath.Join(r.dir, step.Dir)); err != nil || summary.Metrics.Attempts != step.Counts.Attempts {
				r.t.Errorf("%s: %v, with %+v", step.Dir, err, summary.Metrics)
			}
		}
	}
	return found
}

func TestE2ECapacitySweepsTheReferenceService(t *testing.T) {
	found := startSearch(t, "load: [{rate: 500/s, for: 1h}]\nendpoints: [{count: 2, fanout: true}]\nexpect: [delivered == 7]",
		"--max-rate", "60/s", "--step", "1s", "--sweep", "service.replicas=1,2", "--need", "600/s").finishSearch(0)
	for i, r := range found.Results {
		if r.MaxRate <= 0 || r.MaxRate > 60 || r.MaxDeliveryRate != 2*r.MaxRate || !r.Confirmed || r.Replicas != i+1 ||
			r.ReplicasNeeded < 13*r.Replicas || r.RequestsPerDelivery == nil || r.Steps[0].Sender.PeakMemory == 0 {
			t.Errorf("%+v", r)
		}
	}
	if len(found.Results) != 2 || !strings.Contains(found.Caveats[0], "delivered == 7") {
		t.Errorf("%+v", found)
	}
}

// oneSlotSender is an external sender that makes one attempt at a time.
type oneSlotSender struct {
	profile string
	owed    atomic.Int64
	// buried counts the endpoints that were registered while deliveries were still queued.
	buried atomic.Int64
}

func newOneSlotSender(t *testing.T, alter func([]byte) []byte) *oneSlotSender {
	s, urls, jobs := &oneSlotSender{profile: filepath.Join(t.TempDir(), "one-slot.yaml")}, sync.Map{}, make(chan func(), 1e5)
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /{topic}", func(_ http.ResponseWriter, r *http.Request) {
		var endpoint struct{ URL string }
		_ = json.NewDecoder(r.Body).Decode(&endpoint)
		urls.Store(r.PathValue("topic"), endpoint.URL)
		s.buried.Add(min(s.owed.Load(), 1))
	})
	mux.HandleFunc("POST /{topic}", func(_ http.ResponseWriter, r *http.Request) {
		payload, _ := io.ReadAll(r.Body)
		url, _ := urls.Load(r.PathValue("topic"))
		s.owed.Add(1)
		jobs <- func() {
			s.owed.Add(-1)
			if answer, err := http.Post(url.(string), "application/json", bytes.NewReader(alter(payload))); err == nil {
				_ = answer.Body.Close()
			}
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.Close(); close(jobs) })
	go func() {
		for job := range jobs {
			job()
		}
	}()
	profile := fmt.Sprintf("url: %s\nendpoint: [{request: PUT /$topic, body: {url: $url}}]\npublish: {request: POST /$topic}", server.URL)
	if err := os.WriteFile(s.profile, []byte(profile), 0o644); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestE2ECapacityDoesNotBuryAnExternalSender(t *testing.T) {
	sender := newOneSlotSender(t, bytes.Clone)
	// It carries at most 20 a second, and cannot drain a step within the scenario's limit.
	r := startSearch(t, "load: [{rate: 60/s, for: 1s}]\nendpoints: [{rules: [{delay: 50ms}]}]\ndrain: 1s", "--target", sender.profile, "--step", "11s")
	r.await("the second step is loading", func() bool {
		dirs, _ := filepath.Glob(filepath.Join(r.dir, "step-02-*"))
		if len(dirs) == 0 {
			return false
		}
		l, err := check.Read(filepath.Join(dirs[0], history.FileName))
		return err == nil && l.Live().Delivered > 0
	})
	if err := r.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	found := r.finishSearch(3)
	first := found.Results[0].Steps[0]
	if first.Outcome == capacity.Held || first.Counts.Unsent == 0 || first.Counts.Pending > 0 || sender.buried.Load() > 0 || !strings.Contains(found.Answer, "interrupted") {
		t.Errorf("buried %d times, after %+v\n%s", sender.buried.Load(), first, &r.output)
	}
}

func TestCapacityFailsABrokenSender(t *testing.T) {
	sender := newOneSlotSender(t, func(payload []byte) []byte { return append(payload[:len(payload)-1], `,"more":1}`...) })
	found := startSearch(t, "load: [{rate: 2/s, for: 1s}]", "--target", sender.profile, "--step", "1s").finishSearch(1)
	if found.Verdict != check.Fail || found.MaxRate != 0 || !strings.Contains(found.Answer, "even at 1/s, payload-intact failed") {
		t.Errorf("%+v", found)
	}
}
