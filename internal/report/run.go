package report

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

// The page of a run stays small however large the run is.
const (
	pageGroups    = 200
	pageFileBytes = 64 << 10
)

// runDocument is all that a run's page shows.
type runDocument struct {
	headline
	Summary summary.Summary `json:"summary"`
	// Seed is text because a script's numbers have only 53 bits.
	Seed       string            `json:"seed"`
	Caveat     string            `json:"caveat,omitempty"`
	Answers    []answer          `json:"answers,omitempty"`
	Groups     []string          `json:"groups"`
	GroupCount int               `json:"group_count"`
	Means      map[string]string `json:"means"`
	Charts     *charts           `json:"charts,omitempty"`
	Stories    []story           `json:"stories"`
	Log        []string          `json:"log,omitempty"`
	Sources    map[string]string `json:"sources"` // the scenario and the target, by file name
	Files      []string          `json:"files"`
}

// charts is series.json.
type charts struct {
	totals.Series
	Faults []fault `json:"faults"`
}

func newCharts(r check.Result) *charts {
	return &charts{r.Series, faultsDuring(r.Ledger, r.Ledger.Header.Groups, 0, r.Ledger.Now)}
}

// readCharts is nil for a baseline that kept only its summary.
func readCharts(dir string) (c *charts) {
	if data, err := os.ReadFile(filepath.Join(dir, SeriesFile)); err == nil && json.Unmarshal(data, &c) == nil {
		return c
	}
	if j, err := check.Read(filepath.Join(dir, history.FileName)); err == nil { // the first release wrote no series
		return newCharts(j.Result())
	}
	return nil
}

func newRunDocument(r check.Result, s summary.Summary) runDocument {
	doc := runDocument{
		headline: runHeadline(s), Summary: s, Seed: strconv.FormatUint(s.Seed, 10), Caveat: caveat(s), Answers: forecastAnswers(s),
		Groups: s.GroupNames(pageGroups), GroupCount: len(s.Groups), Means: map[string]string{},
		Stories: []story{}, Sources: map[string]string{}, Files: []string{},
	}
	doc.Summary.Groups, doc.Summary.Conditions.Groups = map[string]totals.Metrics{}, nil
	for _, name := range doc.Groups {
		doc.Summary.Groups[name] = s.Groups[name]
	}
	for _, c := range s.Checks {
		doc.Means[c.Name] = check.Means(c.Name)
	}
	if s.Ran() {
		doc.Charts = newCharts(r)
	}
	for _, chosen := range r.Stories {
		doc.Stories = append(doc.Stories, tell(r.Ledger, chosen))
	}
	return doc
}

// addFolder adds what the run's folder knows and its ledger does not.
func (doc *runDocument) addFolder(dir string) {
	doc.Log = logTail(dir, doc.Summary)
	for _, name := range []string{ScenarioFile, TargetFile} {
		if source, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			doc.Sources[name] = format.Clip(string(source), pageFileBytes)
		}
	}
	for _, name := range []string{SummaryFile, SeriesFile, LogFile, history.FileName, FailuresFile} {
		if exists(dir, name) {
			doc.Files = append(doc.Files, name)
		}
	}
}

func (doc runDocument) page() page.Page {
	return page.Page{Kind: "run", Title: doc.Summary.Scenario + ": " + doc.Word, Document: doc}
}

// WriteRun writes summary.json, series.json, report.html and, on a failure, failures.txt.
// The summary is good even if there is an error.
func WriteRun(dir string, r check.Result) (summary.Summary, error) {
	s := summary.New(r)
	s.Dir = dir
	data, err := s.JSON()
	if err == nil {
		err = page.WriteFile(filepath.Join(dir, SummaryFile), data)
	}
	if err != nil {
		return s, err
	}

	doc := newRunDocument(r, s)
	doc.Log = logTail(dir, s)
	failures := filepath.Join(dir, FailuresFile)
	if s.Verdict == check.Fail || s.Ending == history.SetupFailed {
		err = page.WriteFile(failures, failuresText(doc))
	} else if err = os.Remove(failures); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if doc.Charts != nil {
		series, _ := json.Marshal(doc.Charts) // it holds nothing that JSON cannot
		err = errors.Join(err, page.WriteFile(filepath.Join(dir, SeriesFile), series))
	}
	doc.addFolder(dir)
	return s, errors.Join(err, doc.page().Save(filepath.Join(dir, PageFile)))
}
