package report

import (
	"cmp"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/summary"
)

// viewDepth is how many folders deep the viewer looks: results, a suite, a run, and one to spare.
const viewDepth = 4

// folderRow is a folder of runs in the viewer's list.
type folderRow struct {
	headline
	Name    string    `json:"name"`
	Link    string    `json:"link,omitempty"`
	Started time.Time `json:"started"`
	Runs    []runRow  `json:"runs"`
}

// NewViewer serves a list of the runs under dir, their pages and their files, and nothing else that dir holds.
func NewViewer(dir string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+page.AssetsPath, page.Assets())
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		if isRun(dir) {
			http.Redirect(w, r, link("runs", PageFile), http.StatusFound)
			return
		}
		listRuns(dir).page().ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /runs/{file...}", func(w http.ResponseWriter, r *http.Request) {
		file := r.PathValue("file")
		folder := filepath.Join(dir, path.Dir(file))
		switch {
		case !filepath.IsLocal(file) || !holdsResults(folder):
			http.NotFound(w, r)
		case path.Base(file) == PageFile && !exists(folder, PageFile):
			serveUnreported(w, r, dir, path.Dir(file))
		default:
			serveRunFile(w, r, dir, file)
		}
	})
	return page.Guard(mux)
}

func isRun(dir string) bool {
	_, err := summary.Read(dir)
	return err == nil || exists(dir, history.FileName)
}

// holdsResults keeps back a project's own index.html or target.yaml, which only share a name with a run's.
func holdsResults(dir string) bool {
	return isRun(dir) || exists(dir, capacityPageFile) || exists(dir, ComparisonFile) || exists(dir, JUnitFile) && exists(dir, MarkdownFile)
}

// serveRunFile follows no link out of dir.
func serveRunFile(w http.ResponseWriter, r *http.Request, dir, name string) {
	if dir == "" || !runFiles[path.Base(name)] {
		http.NotFound(w, r)
		return
	}
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	kinds := map[string]string{".html": "text/html; charset=utf-8", ".json": "application/json", ".zst": "application/zstd"}
	w.Header().Set("Content-Type", cmp.Or(kinds[path.Ext(name)], "text/plain; charset=utf-8"))
	// A downloaded folder's pages may be anyone's, so they get no access to the other runs.
	w.Header().Set("Content-Security-Policy", "sandbox allow-scripts allow-downloads")
	http.ServeContent(w, r, "", time.Time{}, file)
}

// serveUnreported draws a run whose harness died before it wrote a page.
func serveUnreported(w http.ResponseWriter, r *http.Request, dir, folder string) {
	file, err := os.OpenInRoot(dir, path.Join(folder, history.FileName))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	j, err := check.Read(file.Name())
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	result := j.Result()
	newRunDocument(result, summary.New(result)).page().ServeHTTP(w, r)
}

// listRuns groups the runs under dir by their folder, the newest first.
func listRuns(dir string) suiteDocument {
	var folders []folderRow
	summaries := map[string][]summary.Summary{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.IsDir() || name == "." {
			return nil
		}
		if strings.HasPrefix(entry.Name(), ".") || strings.Count(name, "/") >= viewDepth {
			return fs.SkipDir
		}
		s, file, ok := findResult(filepath.Join(dir, name))
		if !ok {
			return nil
		}
		parent := path.Dir(name)
		i := slices.IndexFunc(folders, func(f folderRow) bool { return f.Name == parent })
		if i < 0 {
			i, folders = len(folders), append(folders, folderRow{Name: parent, Started: s.Started})
		}
		folders[i].Runs = append(folders[i].Runs, newRunRow(s, viewLink(name, file), nil))
		if file != capacityPageFile {
			summaries[parent] = append(summaries[parent], s)
		}
		return fs.SkipDir
	})

	total := 0
	for i := range folders {
		f := &folders[i]
		if runs := summaries[f.Name]; len(runs) > 0 {
			f.headline = suiteHeadline(runs)
		}
		if exists(filepath.Join(dir, f.Name), IndexFile) {
			f.Link = viewLink(f.Name, IndexFile)
		}
		if f.Name == "." {
			f.Name = filepath.Base(dir)
		}
		total += len(f.Runs)
	}
	slices.SortStableFunc(folders, func(a, b folderRow) int { return b.Started.Compare(a.Started) })
	reason := format.Plural(total, "run", "runs") + " in " + dir
	return suiteDocument{headline: headline{Reason: reason}, Title: "Runs", Runs: []runRow{}, Folders: folders}
}

// findResult says what a folder holds, and which of its files shows that best.
func findResult(dir string) (s summary.Summary, file string, ok bool) {
	s, err := summary.Read(dir)
	standIn := func(verdict check.Verdict, reason, file string) summary.Summary {
		s := summary.Summary{Scenario: filepath.Base(dir), Verdict: verdict, Reasons: []string{reason}, Ending: history.Skipped}
		if info, err := os.Stat(filepath.Join(dir, file)); err == nil {
			s.Started = info.ModTime()
		}
		return s
	}
	switch {
	case err == nil && (exists(dir, PageFile) || exists(dir, history.FileName)):
		return s, PageFile, true
	case err == nil:
		return s, SummaryFile, true
	case exists(dir, history.FileName):
		return standIn(check.Inconclusive, "it has no summary: it is under way, or was killed", history.FileName), PageFile, true
	case exists(dir, capacityPageFile):
		return standIn("capacity", "a search for the highest rate that holds", capacityPageFile), capacityPageFile, true
	default:
		return summary.Summary{}, "", false
	}
}

func viewLink(folder, file string) string {
	return link(strings.Split(path.Join("runs", folder, file), "/")...)
}
