package capacity

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/totals"
)

// The files of a report.
const (
	JSONFile     = "capacity.json"
	MarkdownFile = "capacity.md"
	PageFile     = "capacity.html"
)

//go:embed page.js
var script string

// Report is capacity.json. With a sweep, its own Ceiling is that of the best value.
type Report struct {
	Format      int           `json:"format"`
	Scenario    string        `json:"scenario"`
	Description string        `json:"description,omitempty"`
	Target      string        `json:"target"`
	SQS         string        `json:"sqs"`
	Verdict     check.Verdict `json:"verdict"`
	Answer      string        `json:"answer"`
	Ceiling
	Sweep   string   `json:"sweep,omitempty"` // its key
	Results []Result `json:"results"`
	Caveats []string `json:"caveats"`

	Version  string            `json:"version"`
	Started  time.Time         `json:"started"`
	Duration totals.Seconds    `json:"duration"`
	Host     history.Host      `json:"host"`
	Labels   map[string]string `json:"labels,omitempty"`
	Rerun    string            `json:"rerun"`
}

func (s *Study) newReport(h history.Header, results []Result) *Report {
	best := slices.MaxFunc(results, func(a, b Result) int { return cmp.Compare(a.MaxRate, b.MaxRate) })
	r := &Report{
		Format: history.Format, Scenario: h.Scenario, Description: h.Description, Target: h.Target, SQS: h.SQS,
		Verdict: best.Verdict, Answer: best.Answer, Ceiling: best.Ceiling, Sweep: s.Sweep.Key, Results: results,
		Version: h.Version, Started: h.Started, Duration: totals.InSeconds(time.Since(h.Started).Round(time.Second)),
		Host: h.Host, Labels: h.Labels, Rerun: h.Rerun,
	}
	for _, verdict := range []check.Verdict{check.Inconclusive, check.Fail} {
		var values []string
		for _, result := range results {
			if result.Verdict == verdict && result.Value != best.Value {
				values = append(values, result.Value)
			}
		}
		if len(values) > 0 {
			what := map[check.Verdict]string{check.Inconclusive: "the search is inconclusive", check.Fail: "the sender is broken"}[verdict]
			r.Answer += fmt.Sprintf(" With %s=%s, %s.", r.Sweep, strings.Join(values, ", "), what)
			if r.Verdict != check.Fail {
				r.Verdict = verdict
			}
		}
	}
	r.Caveats = s.caveats(r)
	return r
}

func (s *Study) caveats(r *Report) []string {
	caveats := []string{}
	add := func(when bool, text string) {
		if when {
			caveats = append(caveats, text)
		}
	}
	var leftOut []string
	for _, v := range s.variants {
		for _, item := range v.leftOut {
			if !slices.Contains(leftOut, item) {
				leftOut = append(leftOut, item)
			}
		}
	}
	add(len(leftOut) > 0, "Left out of the steps, as tied to the scenario's own load or clock: "+strings.Join(leftOut, "; ")+".")
	if r.MaxRate == 0 {
		return caveats
	}
	external := s.variants[0].plan.External
	add(r.Sweep != "", "Rates, latencies and CPU were measured. Dollars and replicas are extrapolated from them.")
	add(r.SQS != noQueues && r.SQS != "aws", "The queue was an emulator, whose latency is not AWS's. Expect other latencies, batch sizes and request counts there.")
	add(!external, fmt.Sprintf("The sender shared this machine's %s with the harness, and no network lay between it and its receivers.", format.Plural(r.Host.CPUs, "core", "cores")))
	add(external, "The harness did not start this sender, so its CPU and memory were not measured.")
	add(r.RequestsPerDelivery != nil, "A delivery takes more SQS requests at lower rates, where batches are smaller and empty receives count.")
	add(r.RequestsPerDelivery == nil, "No SQS request passed through the harness, so there is no cost to give.")
	add(r.ReplicasNeeded > r.Replicas, "The count of replicas assumes that nothing they share, such as the store, runs out first.")
	return caveats
}

// Word is the verdict as people read it.
func (r *Report) Word() string {
	switch {
	case r.Verdict == check.Fail:
		return "broken"
	case r.Verdict == check.Inconclusive:
		return "inconclusive"
	case r.LowerBound:
		return "lower bound"
	default:
		return "measured"
	}
}

// Write saves the report in its three forms.
func (r *Report) Write(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	type tables struct {
		Steps [][]string `json:"steps"`
		Curve []Step     `json:"curve"`
	}
	document := struct {
		*Report
		Word       string     `json:"word"`
		Legend     string     `json:"legend"`
		SweepTable [][]string `json:"sweep_table"`
		Tables     []tables   `json:"tables"`
	}{Report: r, Word: r.Word(), Legend: stepsLegend, SweepTable: r.sweepTable()}
	for _, result := range r.Results {
		document.Tables = append(document.Tables, tables{stepTable(result.Steps), result.curve()})
	}
	return errors.Join(
		page.WriteFile(filepath.Join(dir, JSONFile), append(data, '\n')),
		page.WriteFile(filepath.Join(dir, MarkdownFile), []byte(r.blocks().Markdown())),
		page.Page{Kind: "capacity", Title: "Capacity of " + r.Scenario, Document: document, Script: script}.Save(filepath.Join(dir, PageFile)),
	)
}
