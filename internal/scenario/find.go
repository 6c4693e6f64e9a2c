package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/scenarios"
)

// Default is the scenario that is meant when none is named.
const Default = "mixed-faults"

const all = "all"

// Source is where a scenario comes from.
type Source struct {
	Name string
	Path string // empty for a built-in
}

// String is the argument that finds it again.
func (s Source) String() string {
	if s.Path == "" {
		return s.Name
	}
	return s.Path
}

// Parse reads the file without decoding it.
func (s Source) Parse() (*yamlfile.File, error) {
	if s.Path != "" {
		return yamlfile.Read(s.Path)
	}
	for _, folder := range []scenarios.Folder{scenarios.Suite, scenarios.Examples} {
		if data, found := folder.Read(s.Name); found {
			return yamlfile.Parse(folder.Path(s.Name), data)
		}
	}
	return nil, units.Unknown("scenario", s.Name, builtIns())
}

func builtIns() []string { return append(scenarios.Suite.Names(), scenarios.Examples.Names()...) }

// Find turns files, folders, built-in names and "all" into sources, in order.
// A built-in's name outranks a path, which can be written ./name.
func Find(args []string) ([]Source, error) {
	if len(args) == 0 {
		args = []string{Default}
	}
	var sources []Source
	for _, arg := range args {
		found, err := scenariosOnly.find(arg)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	// Each gets a run folder by its name, and some file systems ignore letter case.
	seen := map[string]Source{}
	for _, source := range sources {
		if earlier, taken := seen[strings.ToLower(source.Name)]; taken {
			return nil, fmt.Errorf("two scenarios are named %q: %v and %v", source.Name, earlier, source)
		}
		seen[strings.ToLower(source.Name)] = source
	}
	return sources, nil
}

// FindOne is Find for what takes a single scenario, such as "a forecast".
func FindOne(arg, taker string) (Source, error) {
	sources, err := scenariosOnly.find(arg)
	if err != nil {
		return Source{}, err
	}
	if len(sources) > 1 {
		return Source{}, fmt.Errorf("%s takes one scenario, and %q names %d", taker, arg, len(sources))
	}
	return sources[0], nil
}

// FindWithProfiles is Find for one argument, with the profiles in a folder too.
func FindWithProfiles(arg string) ([]Source, error) { return profilesToo.find(arg) }

// wanted is which of a folder's files to take.
type wanted int

const (
	scenariosOnly wanted = iota
	profilesToo
)

func (w wanted) find(arg string) (sources []Source, err error) {
	if arg == all {
		for _, name := range scenarios.Suite.Names() {
			sources = append(sources, Source{Name: name})
		}
		return sources, nil
	}
	if slices.Contains(builtIns(), arg) {
		return []Source{{Name: arg}}, nil
	}
	switch info, err := os.Stat(arg); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, notFound(arg)
	case err != nil:
		return nil, err
	case info.IsDir():
		return w.findInFolder(arg)
	}
	return []Source{fromPath(arg)}, nil
}

func notFound(arg string) error {
	folder, file := filepath.Split(arg)
	var known []string
	if folder == "" {
		known = append(builtIns(), all)
	}
	if nearby, err := candidates(filepath.Clean(folder)); err == nil {
		known = append(known, nearby...)
	}
	hint := "`hookforge list` shows the built-in ones"
	for _, word := range []string{file, stem(file)} {
		if nearest := units.Suggest(word, known); nearest != "" {
			hint = fmt.Sprintf("did you mean %q?", folder+nearest)
			break
		}
	}
	return fmt.Errorf("%q is not a file, a folder or a built-in scenario: %s", arg, hint)
}

func (w wanted) findInFolder(folder string) (sources []Source, err error) {
	names, err := candidates(folder)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if path := filepath.Join(folder, name); w.takes(path) {
			sources = append(sources, fromPath(path))
		}
	}
	if sources == nil {
		return nil, fmt.Errorf("the folder %s holds no scenario: those are .yaml, .yml or .json files", folder)
	}
	return sources, nil
}

// takes leaves out JSON that lacks the one key that its kind must have, such as
// payloads. It takes a broken file, since to skip that would make a suite pass.
func (w wanted) takes(path string) bool {
	file, err := yamlfile.Read(path)
	switch {
	case !strings.EqualFold(filepath.Ext(path), ".json"):
		return w == profilesToo || err != nil || !IsProfile(file)
	case err == nil:
		return slices.Contains(file.Keys(), "load") || w == profilesToo && slices.Contains(file.Keys(), "publish")
	}
	text, err := os.ReadFile(path)
	return err != nil || bytes.Contains(text, []byte(`"load"`))
}

// candidates names the files in a folder that could be scenarios.
func candidates(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// fromPath names a scenario after its file. The copy in a run folder is named
// after that folder, so that its runs can be compared with the first.
func fromPath(path string) Source {
	source := Source{Name: stem(filepath.Base(path)), Path: path}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err == nil && source.Name == "scenario" {
		if _, err := os.Stat(filepath.Join(folder, history.FileName)); err == nil {
			source.Name = filepath.Base(folder)
		}
	}
	return source
}

// stem drops a file's extension, unless only dots would be left to name a run folder.
func stem(file string) string {
	if name := strings.TrimSuffix(file, filepath.Ext(file)); strings.Trim(name, ".") != "" {
		return name
	}
	return file
}

// IsProfile tells a target profile from a scenario by its keys.
func IsProfile(file *yamlfile.File) bool {
	return !slices.Contains(file.Keys(), "load") && yamlfile.Fit[target.Profile](file) > yamlfile.Fit[Scenario](file)
}
