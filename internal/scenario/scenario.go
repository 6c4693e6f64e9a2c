// Package scenario finds and loads scenario files. Each section is defined
// and validated by its own package; what spans sections is checked here.
package scenario

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/loadgen"
)

// Scenario says what the world does to a sender. It is a plain value: a program copies the struct, or takes
// New's, sets its fields and calls Plan. A copy shares its lists, which must be replaced and not edited.
type Scenario struct {
	Name string `yaml:"-"`
	Dir  string `yaml:"-"` // absolute; what its paths are relative to

	Description string              `yaml:"description,omitempty" help:"What the scenario proves, in one line."`
	Seed        uint64              `yaml:"seed" help:"Decides all that is left to chance; 1 by default."`
	Load        []loadgen.Phase     `yaml:"load" required:"true" help:"Phases, one after another."`
	Arrivals    loadgen.Arrivals    `yaml:"arrivals" help:"How the events of a rate or ramp are spaced; even by default."`
	Warmup      units.Duration      `yaml:"warmup,omitempty" help:"The start of the load that is left out of latency and throughput. It is still checked."`
	Payload     loadgen.Payload     `yaml:"payload,omitempty" help:"What events carry; 1KB of generated JSON by default."`
	Endpoints   []Group             `yaml:"endpoints,omitempty" help:"Groups of endpoints that answer alike; by default, one endpoint that answers 200."`
	Service     target.Settings     `yaml:"service" help:"The reference service's settings. Another target sees only max_attempts, timeout and backoff."`
	Queue       Queue               `yaml:"queue,omitempty" help:"The embedded queue's settings."`
	Chaos       []chaos.Step        `yaml:"chaos,omitempty" help:"Timed faults of the sender, its queue and its links, and changes of endpoints."`
	Drain       units.Duration      `yaml:"drain" help:"The longest that the run goes on after the load ends; 60s by default."`
	StopIf      []check.Expectation `yaml:"stop_if,omitempty" help:"Stop publishing once any of these holds, such as backlog > 50000."`
	Expect      []check.Expectation `yaml:"expect,omitempty" help:"Bounds on metrics, such as lost == 0 or healthy.latency.p99 < 250ms."`
	Assume      []check.Expectation `yaml:"assume,omitempty" help:"Bounds that a run must meet to show anything. If it misses one, it is inconclusive."`
	Needs       []target.Need       `yaml:"needs,omitempty" help:"What a target must offer, or the scenario is skipped."`
	MustFail    []string            `yaml:"must_fail,omitempty" help:"Checks that the scenario exists to see fail."`

	// These follow from the fields, as they were at Load or Plan.
	schedule *loadgen.Schedule
	routes   []uint16
	layout   *history.Layout
}

// Queue configures the embedded queue. Any setting makes a run need that back end.
type Queue struct {
	InFlightLimit int            `yaml:"in_flight_limit,omitempty" min:"1" help:"Messages that may be in flight at once; by default as on SQS."`
	Like          sqsserver.Like `yaml:"like,omitempty" help:"With aws: a 20 ms round trip, short batches in any order, rare duplicates and counts that lag; plain by default."`
}

// ErrProfile is Load's answer to the other kind of file.
var ErrProfile = errors.New("this is a target profile, not a scenario: pass it with --target")

// New has the defaults, and no load yet.
func New(name, dir string) Scenario {
	return Scenario{Name: name, Dir: dir, Seed: 1, Arrivals: loadgen.Even, Service: target.DefaultSettings(), Drain: units.Duration(time.Minute)}
}

// Load reads a scenario with its logs and payload files, after applying each KEY=VALUE of sets.
func Load(source Source, sets []string) (*Scenario, error) {
	file, err := source.Parse()
	if err != nil {
		return nil, err
	}
	return source.Decode(file, sets)
}

// Decode is Load for a file that Parse has read. It leaves that unchanged.
func (s Source) Decode(file *yamlfile.File, sets []string) (*Scenario, error) {
	if IsProfile(file) {
		return nil, file.Locate(ErrProfile)
	}
	dir, err := filepath.Abs(filepath.Dir(s.Path))
	if err != nil {
		return nil, err
	}
	return decode(New(s.Name, dir), file.Clone(), sets)
}

// Plan returns the scenario ready to run, and sharing nothing with s. It is loaded from its own
// written form, so it meets every rule that a file does, and runs as its saved copy will.
func (s Scenario) Plan() (*Scenario, error) {
	return decode(New(s.Name, s.Dir), yamlfile.From(s.Name, s), nil)
}

func decode(s Scenario, file *yamlfile.File, sets []string) (_ *Scenario, err error) {
	defer func() {
		if err != nil {
			err = redact.New(document(file.YAML())).Error(err)
		}
	}()
	for _, set := range sets {
		if err := file.Set(set); err != nil {
			return nil, err
		}
	}
	if err := file.Decode(&s); err != nil {
		return nil, err
	}
	s.fillGroups()
	for _, step := range []func() error{s.checkGroups, s.checkVerdict, s.planLoad, s.checkTimes, s.checkChanges, s.readPayloads} {
		if err := step(); err != nil {
			return nil, file.Locate(err)
		}
	}
	return &s, nil
}

func (s *Scenario) planLoad() (err error) {
	if len(s.Load) == 0 {
		return errors.New("a scenario needs a load, such as load: [{rate: 200/s, for: 10s}]")
	}
	groups := s.Groups()
	if s.schedule, err = loadgen.NewSchedule(s.Load, s.Arrivals, s.Seed, s.Dir); err != nil {
		return err
	}
	if s.routes, err = s.schedule.Routes(groups); err != nil {
		return err
	}
	s.layout = history.NewLayout(groups).WithRoutes(s.routes)
	return nil
}

// probeRun stands in for the name of a run that has not begun.
const probeRun = "probe"

// readPayloads finds a bad payload file before any run has started.
func (s *Scenario) readPayloads() error {
	_, err := s.Payloads(probeRun)
	if err == nil {
		return nil
	}
	for key, payload := range s.payloadSections() {
		alone := loadgen.PayloadConfig{Run: probeRun, Dir: s.Dir, Default: *payload, Layout: s.layout}
		if _, err := loadgen.NewPayloads(alone); err != nil {
			return yamlfile.At(key, err)
		}
	}
	return yamlfile.At("payload", err)
}

// Schedule says when each event is due.
func (s *Scenario) Schedule() *loadgen.Schedule { return s.schedule }

// Layout routes the events, by weight or as a replayed log chose.
func (s *Scenario) Layout() *history.Layout { return s.layout }

// Deliveries is how many deliveries the whole load makes.
func (s *Scenario) Deliveries() int { return s.layout.Deliveries(s.schedule.Count()) }

// Payloads makes the payloads of the run that has this name in its markers.
func (s *Scenario) Payloads(run string) (*loadgen.Payloads, error) {
	config := loadgen.PayloadConfig{Run: run, Dir: s.Dir, Default: s.Payload, Layout: s.layout, Schedule: s.schedule}
	for _, group := range s.Endpoints {
		config.Groups = append(config.Groups, group.Payload)
	}
	return loadgen.NewPayloads(config)
}

// Header is the part of a history's header that the scenario decides.
func (s *Scenario) Header() history.Header {
	header := history.Header{
		Format: history.Format, Scenario: s.Name, Description: s.Description, Seed: s.Seed,
		Planned: s.schedule.Count(), LoadEnds: s.schedule.Duration(), Warmup: time.Duration(s.Warmup),
		Groups: s.Groups(), Routes: s.routes, ChaosSteps: len(s.Chaos), MustFail: s.MustFail,
	}
	for _, expectation := range s.Expect {
		header.Expect = append(header.Expect, expectation.String())
	}
	for _, need := range s.Needs {
		header.Needs = append(header.Needs, string(need))
	}
	for _, assumption := range s.Assume {
		header.Assume = append(header.Assume, assumption.String())
	}
	return header
}

// AllNeeds is Needs with those that follow from the other sections.
func (s *Scenario) AllNeeds() []target.Need {
	needs := slices.Concat(s.Needs, chaos.Needs(s.Chaos))
	if s.Queue != (Queue{}) {
		needs = append(needs, target.NeedQueue)
	}
	if slices.ContainsFunc(s.Endpoints, func(g Group) bool { return g.Fanout && g.Count > 1 }) {
		needs = append(needs, target.NeedFanout)
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

// item is the key of a list's item, as yamlfile takes it.
func item(list string, index int) string { return list + "." + strconv.Itoa(index) }
