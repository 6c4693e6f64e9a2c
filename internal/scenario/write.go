package scenario

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/loadgen"
)

// YAML is the scenario as a file for its Dir. The defaults that decide a result are
// written out, so it keeps its meaning if a later version has others.
// A share keeps 12 digits; all else loads back exactly.
func (s Scenario) YAML() []byte { return yamlfile.From(s.Name, s).YAML() }

// Resolved is the scenario for a run folder to keep. Its paths are absolute, so it loads from anywhere.
func (s Scenario) Resolved() redact.Document {
	s.Load, s.Endpoints, s.Chaos = slices.Clone(s.Load), slices.Clone(s.Endpoints), slices.Clone(s.Chaos)
	for i := range s.Load {
		s.Load[i].Replay = absolute(s.Dir, s.Load[i].Replay)
	}
	for i, g := range s.Endpoints {
		if g.Payload != nil {
			s.Endpoints[i].Payload = new(*g.Payload)
		}
	}
	for _, payload := range s.payloadSections() {
		payload.Files = absolute(loadgen.EscapeGlob(s.Dir), payload.Files)
	}
	for i, step := range s.Chaos {
		s.Chaos[i].Run, s.Chaos[i].Undo = absoluteCommand(s.Dir, step.Run), absoluteCommand(s.Dir, step.Undo)
	}
	return document(s.YAML())
}

// public are the keys that hold no secret: a query and an answer are made up for the run's own receiver.
var public = regexp.MustCompile(`^(description$|endpoints\.(query|rules)\b)`)

func document(yaml []byte) redact.Document { return redact.Document{YAML: yaml, Public: public} }

func absolute(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// absoluteCommand leaves a bare name to be found in PATH, and $dir/program to the run.
func absoluteCommand(dir string, words []string) []string {
	if len(words) == 0 || !strings.Contains(words[0], "/") || strings.Contains(words[0], "://") || strings.HasPrefix(words[0], "$") {
		return words
	}
	return append([]string{absolute(dir, words[0])}, words[1:]...)
}
