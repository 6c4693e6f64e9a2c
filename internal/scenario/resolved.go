package scenario

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/loadgen"
)

// Resolved is the scenario for a run folder to keep: sets applied, the defaults
// that decide a result written out, and paths absolute.
func (s *Scenario) Resolved() redact.Document { return document(s.resolved) }

var public = regexp.MustCompile(`^description$`)

func document(yaml []byte) redact.Document { return redact.Document{YAML: yaml, Public: public} }

func (s *Scenario) resolve() ([]byte, error) {
	file := s.file.Clone()
	for _, set := range append(s.portableSets(), s.defaultSets()...) {
		if err := file.Set(set); err != nil {
			return nil, err
		}
	}
	return file.YAML(), nil
}

// defaultSets keep the file's meaning if a later version has other defaults.
func (s *Scenario) defaultSets() []string {
	var backoff []string
	for _, wait := range s.Service.Backoff {
		backoff = append(backoff, wait.String())
	}
	return []string{
		fmt.Sprint("service.replicas=", s.Service.Replicas),
		fmt.Sprint("service.timeout=", s.Service.Timeout),
		fmt.Sprint("service.max_attempts=", s.Service.MaxAttempts),
		fmt.Sprint("service.backoff=[", strings.Join(backoff, ", "), "]"),
		fmt.Sprint("service.lease=", s.Service.Lease),
		fmt.Sprint("drain=", s.Drain),
		fmt.Sprint("seed=", s.Seed),
	}
}

func (s *Scenario) portableSets() (sets []string) {
	set := func(key, value string) { sets = append(sets, fmt.Sprintf("%s=%q", key, value)) }
	anchor := func(key, dir, path string) {
		if path != "" && !filepath.IsAbs(path) {
			set(key, filepath.Join(dir, path))
		}
	}
	command := func(key string, words []string) {
		if len(words) > 0 && strings.Contains(words[0], "/") && !strings.Contains(words[0], "://") {
			anchor(item(key, 0), s.Dir, words[0])
		}
	}
	for i, phase := range s.Load {
		anchor(item("load", i)+".replay", s.Dir, phase.Replay)
	}
	for key, payload := range s.payloadSections() {
		anchor(key+".files", loadgen.EscapeGlob(s.Dir), payload.Files)
	}
	for i, step := range s.Chaos {
		command(item("chaos", i)+".run", step.Run)
		command(item("chaos", i)+".undo", step.Undo)
	}
	return sets
}
