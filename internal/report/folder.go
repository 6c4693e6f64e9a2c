// Package report turns summaries and comparisons into text, Markdown, JUnit and pages.
package report

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/summary"
)

// The files of a run folder, and then of a suite's.
const (
	SummaryFile  = summary.FileName
	SeriesFile   = "series.json"
	PageFile     = "report.html"
	FailuresFile = "failures.txt"
	ScenarioFile = "scenario.yaml"
	TargetFile   = "target.yaml"
	LogFile      = "service.log"

	IndexFile      = "index.html"
	JUnitFile      = "junit.xml"
	MarkdownFile   = "summary.md"
	ComparisonFile = "comparison.html"

	comparisonMarkdownFile = "comparison.md"
	capacityPageFile       = "capacity.html"
)

// FindHistory returns the history of a run. The path is its folder, a file in that, or a suite's folder that holds no other run.
func FindHistory(path string) (string, error) {
	dirs, err := RunFolders(path)
	if err != nil {
		return "", err
	}
	if len(dirs) > 1 {
		return "", fmt.Errorf("%s holds %d runs: name one, such as %s", path, len(dirs), dirs[0])
	}
	return filepath.Join(dirs[0], history.FileName), nil
}

// RunFolders lists the folders with a history: path itself, or else those directly in it.
func RunFolders(path string) ([]string, error) { return findRuns(path, history.FileName) }

func findRuns(path, file string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if !runFiles[info.Name()] {
			return nil, fmt.Errorf("%s is not a run folder, nor one of its files", path)
		}
		path = filepath.Dir(path)
	}
	if exists(path, file) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, entry := range entries {
		if dir := filepath.Join(path, entry.Name()); exists(dir, file) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return nil, fmt.Errorf("%s is not a run or a suite: there is no %s in it, nor in a folder directly inside", path, file)
	}
	return dirs, nil
}

func exists(dir, file string) bool {
	_, err := os.Stat(filepath.Join(dir, file))
	return err == nil
}

// runFiles are all that the commands write to a results folder.
var runFiles = map[string]bool{
	SummaryFile: true, SeriesFile: true, PageFile: true, FailuresFile: true, ScenarioFile: true, TargetFile: true, LogFile: true, history.FileName: true,
	IndexFile: true, JUnitFile: true, MarkdownFile: true, ComparisonFile: true, comparisonMarkdownFile: true,
	capacityPageFile: true, "capacity.json": true, "capacity.md": true,
}
