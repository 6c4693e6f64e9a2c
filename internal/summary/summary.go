// Package summary is summary.json as data: all that is known of a run once it is judged.
package summary

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/totals"
)

// FileName is its name in a run folder.
const FileName = "summary.json"

// CutShort is the Ending of a history that has no End.
const CutShort history.Ending = "cut-short"

// Verdicts are those that a run can have, from the best to the worst.
var Verdicts = []check.Verdict{check.Pass, check.Skipped, check.Inconclusive, check.Fail}

// Summary is summary.json. It depends on nothing but the history.
type Summary struct {
	Format      int    `json:"format"`
	Scenario    string `json:"scenario"`
	Description string `json:"description,omitempty"`
	Seed        uint64 `json:"seed"`
	Target      string `json:"target"`
	SQS         string `json:"sqs"`
	// Forecast is set if nothing below was measured.
	Forecast *history.Forecast `json:"forecast,omitempty"`
	Outlook  *history.Outlook  `json:"outlook,omitempty"`

	Verdict check.Verdict  `json:"verdict"`
	Reasons []string       `json:"reasons"`
	Known   bool           `json:"known,omitempty"` // the target's profile lists every failure
	Ending  history.Ending `json:"ending"`

	Run      string            `json:"run"`
	Version  string            `json:"version"`
	Started  time.Time         `json:"started"`
	Duration totals.Seconds    `json:"duration"`
	Host     history.Host      `json:"host"`
	Labels   map[string]string `json:"labels"`
	Rerun    string            `json:"rerun"`

	Metrics      totals.Metrics            `json:"metrics"`
	Groups       map[string]totals.Metrics `json:"groups"`
	Checks       []check.Check             `json:"checks"`
	Expectations []check.Observation       `json:"expectations"`
	Conditions   Conditions                `json:"conditions"`
	// Unfelt names the chaos commands that had no visible effect. No recovery from those is reported.
	Unfelt []string `json:"unfelt,omitempty"`
	Notes  []Note   `json:"notes,omitempty"`
	Usage  Usage    `json:"usage,omitzero"`

	// Dir is the folder that it was read from or written to.
	Dir string `json:"-"`
}

// Ran is false if the load never began.
func (s Summary) Ran() bool { return s.Ending != history.Skipped && s.Ending != history.SetupFailed }

// Note is something that a reader of the run should know.
type Note struct {
	At   totals.Seconds `json:"at"`
	Text string         `json:"text"`
}

// Usage is what the processes used, where that is known.
type Usage struct {
	Harness *ProcessUsage `json:"harness,omitempty"`
	Sender  *ProcessUsage `json:"sender,omitempty"`
}

// ProcessUsage counts from the start of the load.
type ProcessUsage struct {
	CPU        totals.Seconds `json:"cpu"`
	PeakMemory int64          `json:"peak_memory"`
}

func processUsage(u *history.Usage) *ProcessUsage {
	if u == nil {
		return nil
	}
	return &ProcessUsage{totals.InSeconds(u.CPU), u.PeakMemory}
}

// New takes a run's judgement.
func New(r check.Result) Summary {
	l, h := r.Ledger, r.Ledger.Header
	s := Summary{
		Format: history.Format, Scenario: h.Scenario, Description: h.Description, Seed: h.Seed, Target: h.Target, SQS: h.SQS,
		Forecast: h.Forecast, Verdict: r.Verdict, Reasons: append([]string{}, r.Reasons...), Known: r.Known, Ending: CutShort,
		Run: h.Run, Version: h.Version, Started: h.Started.UTC(), Duration: totals.InSeconds(l.Now), Host: h.Host,
		Labels: h.Labels, Rerun: h.Rerun, Metrics: r.All, Groups: map[string]totals.Metrics{},
		Checks: append([]check.Check{}, r.Checks...), Expectations: append([]check.Observation{}, r.Expectations...),
		Conditions: conditionsOf(r), Unfelt: r.Unfelt,
	}
	if s.Labels == nil {
		s.Labels = map[string]string{}
	}
	for i, metrics := range r.Groups {
		s.Groups[h.Groups[i].Name] = metrics
	}
	for _, note := range l.Notes {
		s.Notes = append(s.Notes, Note{totals.InSeconds(note.At), note.Text})
	}
	if l.End != nil {
		s.Ending, s.Usage = l.End.Ending, Usage{processUsage(l.End.Harness), processUsage(l.End.Sender)}
		s.Outlook = l.End.Outlook
	}
	return s
}

// Read reads a run folder's summary.json.
func Read(dir string) (Summary, error) {
	path := filepath.Join(dir, FileName)
	data, err := os.ReadFile(path)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Dir: dir}
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &s)
	switch {
	case err != nil:
		return Summary{}, fmt.Errorf("%s: %w", path, err)
	case s.Scenario == "" || !slices.Contains(Verdicts, s.Verdict):
		return Summary{}, fmt.Errorf("%s is not a run's summary: it has no scenario or no verdict", path)
	case s.Format != history.Format:
		return Summary{}, fmt.Errorf("%s: format %d is not one that this version reads (%d)", path, s.Format, history.Format)
	}
	return s, nil
}

// JSON is the content of summary.json.
func (s Summary) JSON() ([]byte, error) {
	// Broken UTF-8 in a sender's answer is mended on its way through the history.
	// The same round trip makes a live run's summary equal that of its history.
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	var mended Summary
	if err := json.Unmarshal(data, &mended); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(mended)
	return text.Bytes(), err
}
