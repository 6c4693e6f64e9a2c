package proof

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/testenv"
)

const (
	// sideBySide is above the number of cores, since runs mostly wait.
	sideBySide = 12
	// A run may miss a bug if the harness stood still for stalled in all, since it then doubts what it saw.
	stalled = 250 * time.Millisecond
	tries   = 3
	// A harness that stands still for this part of a run, even on another try, lacks the CPU to prove anything.
	starvedShare = 10
)

// The harness fills in the variables, and the test the program and its plants.
const profileFormat = `
command: [%q, -port=$port, -dir=$dir, -sqs=$sqs, -queue=$queue, -dlq=$dlq,
  -attempts=$max_attempts, -timeout=$timeout_seconds, -backoff=$backoff_seconds, %q]
url: http://127.0.0.1:$port
ready: GET /ready
ready_within: 1m
endpoint:
  - request: POST /endpoints
    body: {topic: $topic, url: $url, secret: $secret}
    capture: {endpoint_id: id}
changes:
  rotate: [{request: PATCH /endpoints/$endpoint_id, body: {secret: $secret}}]
  delete: [{request: PATCH /endpoints/$endpoint_id, body: {gone: true}}]
  move: [{request: PATCH /endpoints/$endpoint_id, body: {url: $url}}]
publish:
  request: POST /topics/$topic
  body: $payload
  capture: {event_id: id}
delivery: {id_header: webhook-id, signature: standard-webhooks}
dead: {queue: $dlq, event_id: event, endpoint_id: endpoint}
status: {request: GET /deliveries/$event_id/$endpoint_id, path: state, delivered: [delivered], dead: [refused, dead]}
promises:
  max_attempts: $max_attempts
  permanent: [4xx, "!408", "!429"]
  backoff: $backoff_seconds
  retry_after: true
  follows_redirects: false
  gone_disables: true
  jitter: true
  verifies_tls: true
  timeout: $timeout_seconds
  retry_within: 5s
`

// bench is what all runs share.
type bench struct {
	sender string
	queues *queues.Server
	starts *sync.Mutex
}

// awaitTurn spaces the starts of runs, which would otherwise be busy in the same
// seconds and stall each other. It waits longer while the process is short of CPU.
func (b bench) awaitTurn() {
	const beats, beat, longest = 20, 50 * time.Millisecond, 6 * time.Second
	b.starts.Lock()
	defer b.starts.Unlock()
	for calm, began := 0, time.Now(); calm < beats && time.Since(began) < longest; calm++ {
		before := time.Now()
		if time.Sleep(beat); time.Since(before) > 2*beat {
			calm = 0
		}
	}
}

// build leaves out the race detector, which would take most of the CPU to watch a mere prop.
func build(t *testing.T, source string) string {
	program := filepath.Join(t.TempDir(), filepath.Base(source))
	if output, err := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program
}

func newBench(t *testing.T) bench {
	b := bench{sender: build(t, "./testdata/sender"), starts: new(sync.Mutex)}
	var err error
	if b.queues, err = queues.Open(t.Context(), queues.Embedded, queues.Options{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.queues.Close() })
	return b
}

// trial is one run, and what the harness should make of it.
type trial struct {
	name     string
	scenario *scenario.Scenario
	plants   plants
	kind     kind
	judge    func(harness.Outcome) mistakes
}

// mistakes are the harness's.
type mistakes struct {
	wrong  []string // verdicts that no stall can account for
	missed []string // anything else that is not as it should be
}

func (m *mistakes) err(format string, args ...any) {
	m.wrong = append(m.wrong, fmt.Sprintf(format, args...))
}

func (m *mistakes) miss(format string, args ...any) {
	m.missed = append(m.missed, fmt.Sprintf(format, args...))
}

func TestE2EProof(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs some hundred scenarios")
	}
	newBench(t).holdAll(t, slices.Concat(plantedTrials(t), brokenTrials(t), correctTrials(t))) // the longest first
}

func (b bench) holdAll(t *testing.T, trials []trial) {
	var runs errgroup.Group
	runs.SetLimit(sideBySide)
	for _, tr := range trials {
		// Runs start in the order of the list. One that -run leaves out takes no turn.
		begun := make(chan struct{})
		begin := sync.OnceFunc(func() { close(begun) })
		runs.Go(func() error {
			defer begin()
			t.Run(tr.name, func(t *testing.T) {
				b.awaitTurn()
				begin()
				tr.hold(t, b)
			})
			return nil
		})
		<-begun
	}
	_ = runs.Wait()
}

// hold repeats a run that a starved harness left undecided. A wrong verdict is never given a second try.
func (tr trial) hold(t *testing.T, b bench) {
	for try := 1; ; try++ {
		dir := filepath.Join(t.ArtifactDir(), fmt.Sprint(try))
		outcome := tr.run(t, b, dir)
		m, stall := tr.judge(outcome), outcome.Ledger.Stalled(0, outcome.Ledger.Now)
		if len(m.wrong)+len(m.missed) == 0 {
			return
		}
		report := fmt.Sprintf("%s\nthe verdict was %s, with the harness stalled for %v:\n%s", strings.Join(slices.Concat(m.wrong, m.missed), "\n"),
			outcome.Verdict, stall.Round(time.Millisecond), strings.Join(outcome.Reasons, "\n"))
		switch {
		case len(m.wrong) > 0 || stall < stalled:
			t.Fatal(report)
		case try > 1 && stall > outcome.Ledger.Now/starvedShare:
			testenv.Missing(t, "this machine is too busy to tell: "+report)
		case try == tries:
			t.Fatal(report)
		}
		t.Log("trying again: " + report)
		b.awaitTurn()
	}
}

func (b bench) profile(t *testing.T, k kind, planted plants) *target.Profile {
	text, err := json.Marshal(planted)
	if err != nil {
		t.Fatal(err)
	}
	profile, err := target.Parse("test-sender.yaml", []byte(k.edit(fmt.Sprintf(profileFormat, b.sender, text))))
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func (tr trial) run(t *testing.T, b bench, dir string) harness.Outcome {
	profile := b.profile(t, tr.kind, tr.plants)
	outcome, err := harness.Run(t.Context(), harness.Options{Scenario: tr.scenario, Profile: profile, Queues: b.queues, Dir: dir, Shared: true})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// load reads a built-in scenario or a file.
func load(t *testing.T, name string, sets ...string) *scenario.Scenario {
	t.Helper()
	sources, err := scenario.Find([]string{name})
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(sources[0], sets)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// correctTrials are the control: without a bug, the sender passes every scenario that catches one, and a few more.
func correctTrials(t *testing.T) (trials []trial) {
	names := []string{"pause", "queue-duplicates", "mixed-faults"}
	for _, c := range catches {
		if !slices.Contains(names, c.scenario) && c.kind == nil {
			names = append(names, c.scenario)
		}
	}
	for _, name := range names {
		trials = append(trials, trial{name: "correct/" + name, scenario: load(t, name), judge: passes})
	}
	for _, name := range []string{"link-cut", "link-hang", "link-slow", "link-lost-replies"} {
		trials = append(trials, trial{name: "correct/" + name, scenario: load(t, name), kind: linked, judge: passes})
	}
	return trials
}

func passes(outcome harness.Outcome) (m mistakes) {
	if outcome.Verdict == check.Fail {
		m.err("the correct sender was failed")
	} else if outcome.Verdict != check.Pass {
		m.miss("the correct sender was not passed")
	}
	for _, c := range outcome.Checks {
		if c.Verdict == check.Skipped {
			m.miss("%s was skipped: %s", c.Name, c.Reason)
		}
	}
	return m
}

func brokenTrials(t *testing.T) (trials []trial) {
	for _, c := range catches {
		var sets []string
		if c.endless {
			sets = []string{"drain=6s"}
		}
		trials = append(trials, trial{"broken/" + string(c.bug), load(t, c.scenario, sets...), plants{c.plant()}, c.kind, c.judge})
	}
	return trials
}

func (c catch) judge(outcome harness.Outcome) (m mistakes) {
	var failed []string
	for _, result := range outcome.Checks {
		if result.Verdict != check.Fail {
			continue
		}
		failed = append(failed, result.Name)
		if !slices.Contains(c.by, result.Name) && !slices.Contains(c.also, result.Name) {
			m.err("%s failed, which this bug does not break", result.Name)
		}
		if c.only != nil && !slices.Equal(named(result), []int{*c.only}) {
			m.err("%s names events %v, but only %d was touched", result.Name, named(result), *c.only)
		}
	}
	for _, o := range outcome.Expectations {
		if o.Verdict == check.Fail {
			failed = append(failed, o.Expect)
		}
	}
	for _, name := range c.by {
		if !slices.Contains(failed, name) {
			m.miss("%s did not fail", name)
		}
	}
	// Stalls may hide a single event. They may leave a bug in every event undecided, but never passed.
	if outcome.Verdict == check.Pass && c.only == nil {
		m.err("the broken sender was passed")
	} else if outcome.Verdict != check.Fail {
		m.miss("the broken sender was not failed")
	}
	return m
}

// named lists the events in a check's examples.
func named(c check.Check) (events []int) {
	for _, example := range c.Examples {
		events = append(events, example.Event)
	}
	slices.Sort(events)
	return events
}
