package report

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

// ReadSuite reads the summaries of a run folder, or of the run folders in a suite's.
func ReadSuite(path string) ([]summary.Summary, error) {
	dirs, err := findRuns(path, SummaryFile)
	if err != nil {
		return nil, err
	}
	var runs []summary.Summary
	folders := map[string]string{}
	for _, dir := range dirs {
		s, err := summary.Read(dir)
		if err != nil {
			return nil, err
		}
		if other, twice := folders[s.Scenario]; twice {
			return nil, fmt.Errorf("%s and %s are both runs of %q: name one of them", other, dir, s.Scenario)
		}
		runs, folders[s.Scenario] = append(runs, s), dir
	}
	return runs, nil
}

// WriteSuite writes junit.xml, summary.md and index.html, and with a comparison also comparison.html.
func WriteSuite(dir string, runs []summary.Summary, against *Comparison) error {
	doc := suiteDocument{headline: comparedHeadline(runs, against), Title: "Suite", Runs: []runRow{}}
	for _, s := range runs {
		folder := s.Scenario
		if s.Dir != "" {
			folder = filepath.Base(s.Dir)
		}
		doc.Runs = append(doc.Runs, newRunRow(s, link(folder, PageFile), against))
	}
	junit, err := junitXML(runs, against)
	if err != nil {
		return err
	}
	if against != nil {
		doc.Baseline = &baselineLink{against.headline(), ComparisonFile}
		err = against.page().Save(filepath.Join(dir, ComparisonFile))
	}
	return errors.Join(err,
		page.WriteFile(filepath.Join(dir, JUnitFile), junit),
		page.WriteFile(filepath.Join(dir, MarkdownFile), []byte(suiteMarkdown(runs, against))),
		doc.page().Save(filepath.Join(dir, IndexFile)))
}

// MendSuite writes the files of the suite in dir again, if its runs are directly in dir. Files
// that hold a comparison are left alone, since its baseline is not in the histories.
func MendSuite(dir string, runs []summary.Summary) error {
	if filepath.Dir(runs[0].Dir) != filepath.Clean(dir) || runs[0].Dir == dir || exists(dir, ComparisonFile) {
		return nil
	}
	return WriteSuite(dir, runs, nil)
}

// comparedHeadline fails a suite for a regression, too.
func comparedHeadline(runs []summary.Summary, against *Comparison) headline {
	h := suiteHeadline(runs)
	if against != nil && against.Regressed() {
		h.Reason += ". " + against.headline().Reason
		if h.Verdict != check.Fail {
			h.Verdict, h.Word = check.Fail, against.headline().Word
		}
	}
	return h
}

// link is a relative address. It begins with a dot, so that no name can pass for a scheme or a host.
func link(segments ...string) string {
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return "./" + strings.Join(segments, "/")
}

// suiteDocument is a list of runs: a suite's index, the dashboard's, or that of view.
type suiteDocument struct {
	headline
	Title    string        `json:"title"`
	Runs     []runRow      `json:"runs"`
	Baseline *baselineLink `json:"baseline,omitempty"`
	Folders  []folderRow   `json:"folders,omitempty"`
}

type baselineLink struct {
	headline
	Link string `json:"link"`
}

type runRow struct {
	headline
	Scenario    string              `json:"scenario"`
	Description string              `json:"description"`
	Link        string              `json:"link,omitempty"`
	Attention   bool                `json:"attention"`
	OnPurpose   bool                `json:"on_purpose"`
	Ran         bool                `json:"ran"`
	Setting     string              `json:"setting"`
	Started     time.Time           `json:"started"`
	Duration    totals.Seconds      `json:"duration"`
	Host        history.Host        `json:"host"`
	Version     string              `json:"version"`
	Labels      map[string]string   `json:"labels"`
	Counts      ledger.Counts       `json:"counts"`
	Latency     *totals.Percentiles `json:"latency,omitempty"`
	Regressions []string            `json:"regressions,omitempty"`
}

func newRunRow(s summary.Summary, link string, against *Comparison) runRow {
	worse := regressions(against.pairOf(s.Scenario))
	return runRow{
		headline: runHeadline(s), Scenario: s.Scenario, Description: s.Description, Link: link,
		Attention: needsAttention(s) || len(worse) > 0, OnPurpose: failsOnPurpose(s), Ran: s.Ran(), Setting: setting(s),
		Started: s.Started, Duration: s.Duration, Host: s.Host, Version: s.Version, Labels: s.Labels,
		Counts: s.Metrics.Counts, Latency: s.Metrics.Latency, Regressions: worse,
	}
}

func (doc suiteDocument) page() page.Page {
	return page.Page{Kind: "suite", Title: strings.TrimSuffix(doc.Title+": "+doc.Word, ": "), Document: doc}
}
