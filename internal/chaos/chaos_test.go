package chaos_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/service/queue"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(text string) (steps []chaos.Step, err error) {
	file, err := yamlfile.Parse("s.yaml", []byte(text))
	if err == nil {
		err = file.Decode(&steps)
	}
	return steps, err
}

func TestMistakes(t *testing.T) {
	for step, want := range map[string]string{
		"{at: 1s}":                                  "exactly one of",
		"{service: kill, queue: down}":              "exactly one of",
		"{service: kill, when: request_open}":       `did you mean "request-open"`,
		"{change: rotat, endpoints: a}":             `did you mean "rotate"`,
		"{change: move}":                            "say which group",
		"{change: move, endpoints: a, for: 1s}":     "happens once",
		"{service: kill, endpoints: a}":             "only a change step",
		"{queue: wipe, process: api}":               "only a service step has a process",
		"{service: kil}":                            `did you mean "kill"`,
		"{queue: dropdeletes}":                      `did you mean "drop-deletes"`,
		"{service: pause}":                          "for: say how long pause lasts",
		"{queue: down}":                             "for: say how long down lasts",
		"{queue: wipe, for: 1s}":                    "happens once",
		"{service: kill, chance: 5%}":               "kill takes no chance",
		"{queue: throttle, for: 1s, chance: 0%}":    "would do nothing",
		"{queue: throttle, for: 1s, delay: 1s}":     "throttle takes no delay",
		"{queue: throttle, for: 1s, replica: 1}":    "only a service step",
		"{service: kill, replica: -1}":              "from 1",
		"{service: kill, undo: [docker, start, x]}": "only a run step",
	} {
		if _, err := parse("[" + step + "]"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}

func TestNeeds(t *testing.T) {
	steps, err := parse("[{service: stop, replica: 2}, {service: stop}, {queue: wipe}, {run: [x]}]")
	noError(t, err)
	if got := chaos.Needs(steps); !slices.Equal(got, []target.Need{target.NeedQueue, target.NeedReplicas, "stop"}) {
		t.Error(got)
	}
}

// subjects has a sender whose control commands write to the file "done".
func subjects(t *testing.T) (_ chaos.Subjects, done func() string) {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	profile, err := target.Parse("p.yaml", []byte(`
publish: {request: POST `+server.URL+`}
control: {kill: {run: [sh, -c, echo kill >> $dir/done], undo: [sh, -c, echo start >> $dir/done]}}`))
	noError(t, err)
	plan, err := profile.Resolve(target.DefaultSettings())
	noError(t, err)
	dir := t.TempDir()
	sender, err := target.Start(t.Context(), plan, target.Environment{Dir: dir, Layout: history.NewLayout([]history.Group{{Count: 1, Weight: 1}}), URL: strconv.Itoa})
	noError(t, err)
	t.Cleanup(func() { sender.Close() })
	return chaos.Subjects{Sender: sender, Dir: dir}, func() string {
		text, _ := os.ReadFile(filepath.Join(dir, "done"))
		return strings.Join(strings.Fields(string(text)), " ")
	}
}

// perform returns the records in the order in which they were made.
func perform(ctx context.Context, t *testing.T, text string, subjects chaos.Subjects, each func(history.Chaos)) (records []history.Chaos) {
	steps, err := parse(text)
	noError(t, err)
	var clock history.Clock
	var mu sync.Mutex
	clock.Start()
	chaos.Run(t.Context(), ctx, steps, &clock, func(record history.Record) {
		mu.Lock()
		defer mu.Unlock()
		records = append(records, *record.Chaos)
		each(*record.Chaos)
	}, subjects)
	return records
}

func TestAStepIsRecordedAroundItsFault(t *testing.T) {
	subjects, done := subjects(t)
	var seen []string
	records := perform(t.Context(), t, "[{at: 50ms, service: kill, for: 100ms}]", subjects, func(history.Chaos) { seen = append(seen, done()) })
	if !slices.Equal(seen, []string{"", "kill start"}) {
		t.Fatalf("when each record was made, the commands had done %q", seen)
	}
	begun, ended := records[0], records[1]
	if begun.At < 50*time.Millisecond || ended.At-begun.At < 100*time.Millisecond || begun.Recovered || !ended.Recovered || ended.Error != "" {
		t.Errorf("%+v", records)
	}
}

func TestAnInterruptUndoesOverlappingStepsAndDropsLaterOnes(t *testing.T) {
	subjects, done := subjects(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		for ctx.Err() == nil && len(strings.Fields(done())) < 2 {
			time.Sleep(10 * time.Millisecond) // the commands give no signal
		}
		interrupt()
	}()
	records := perform(ctx, t, `
- {at: 0s, service: kill, for: 1h}
- {at: 0s, run: [sh, -c, echo break >> done; sleep 60], undo: [sh, -c, echo mend >> done], for: 1h}
- {at: 1h, service: kill}`, subjects, func(c history.Chaos) {
		if c.Error != "" {
			t.Error(c.Error)
		}
	})
	if got := slices.Sorted(strings.FieldsSeq(done())); len(records) != 4 || !slices.Equal(got, []string{"break", "kill", "mend", "start"}) {
		t.Errorf("done %q, with %+v", got, records)
	}
}

func TestAStepThatFailsSaysWhy(t *testing.T) {
	subjects, _ := subjects(t)
	for step, want := range map[string]string{
		"{run: [sh, -c, 'echo no disk; exit 2'], for: 1h}": "exit status 2\n    no disk",
		"{run: ['true'], undo: ['false']}":                 "undo: exit status 1",
		"{run: ['true'], undo: [./no-such-undo]}":          "no-such-undo",
		"{service: pause, for: 1h}":                        "a way to pause the sender",
		"{service: kill, replica: 2}":                      "there is no replica 2",
		"{queue: wipe}":                                    "does not use the run's queue",
	} {
		records := perform(t.Context(), t, "["+step+"]", subjects, func(history.Chaos) {})
		if !strings.Contains(records[1].Error, want) {
			t.Errorf("%s: got %q, want %q", step, records[1].Error, want)
		}
	}
}

func TestAQueueFaultCountsWhatItTouched(t *testing.T) {
	server, err := queues.Open(t.Context(), queues.Embedded, queues.Options{})
	noError(t, err)
	set, err := server.Create(t.Context(), queues.Spec{Run: "chaos", MaxReceives: 1})
	noError(t, err)
	defer set.Close()
	jobs, err := queue.OpenSQS(t.Context(), set.Queue, queue.SQSOptions{DummyCredentials: true})
	noError(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		for ctx.Err() == nil && jobs.Send(ctx, []queue.Outgoing{{Body: "job"}}) == nil {
			time.Sleep(time.Millisecond)
		}
		interrupt()
	}()
	records := perform(ctx, t, "[{queue: throttle, chance: 100%, for: 1h}]", chaos.Subjects{Queues: set}, func(history.Chaos) {})
	if records[1].Affected != 1 || records[1].Subject != history.Queue || records[1].Action != "throttle" {
		t.Errorf("%+v", records[1])
	}
	if errs := jobs.Send(t.Context(), []queue.Outgoing{{Body: "job"}}); errs != nil {
		t.Errorf("after the undo: %v", errs)
	}
}

func TestReleasedFaultsKeepTheirTraitsInBothRecords(t *testing.T) {
	subjects, _ := subjects(t)
	records := perform(t.Context(), t, `[{run: ['true']}, {service: kill}, {service: stop}, {service: pause, for: 1ms},
  {queue: wipe}, {queue: down, for: 1ms}, {queue: throttle, for: 1ms}, {queue: slow, for: 1ms},
  {queue: duplicate, for: 1ms}, {queue: drop-deletes, for: 1ms}, {queue: partial-batch, for: 1ms}]`, subjects, func(got history.Chaos) {
		old := history.Chaos{Subject: got.Subject, Action: got.Action}
		history.Record{Chaos: &old}.Upgrade()
		if got.StepTraits != old.StepTraits {
			t.Errorf("%s has %+v, want %+v", got.Action, got.StepTraits, old.StepTraits)
		}
	})
	if len(records) != 22 {
		t.Errorf("%d records", len(records))
	}
}

func TestAStepWaitsForAnOpenRequest(t *testing.T) {
	const step = "{when: request-open, service: kill, for: 50ms}"
	subjects, _ := subjects(t)
	subjects.Moments = chaos.NewMoments(history.Promises{}, time.Hour)
	// The request comes only once another step is over.
	records := perform(t.Context(), t, "["+step+", {run: ['true'], for: 100ms}]", subjects, func(c history.Chaos) {
		if c.Step == 1 && c.Recovered {
			subjects.Moments.Holding(1)
		}
	})
	if len(records) != 4 || records[2].Step != 0 || records[2].At < records[1].At || records[3].At-records[2].At < 50*time.Millisecond {
		t.Errorf("with a request: %+v", records)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if records = perform(ctx, t, "["+step+", {run: ['true'], at: 20ms}]", subjects, func(history.Chaos) { interrupt() }); len(records) != 2 || records[0].Step != 1 {
		t.Errorf("with the load stopped: %+v", records)
	}

	const within = 30 * time.Millisecond
	subjects.Moments = chaos.NewMoments(history.Promises{}, within)
	if records = perform(t.Context(), t, "["+step+"]", subjects, func(history.Chaos) {}); len(records) != 2 || records[0].At < within {
		t.Errorf("with no request: %+v", records)
	}
}

func TestAStepWaitsForItsOwnMoment(t *testing.T) {
	subjects, _ := subjects(t)
	answered := func(number, status int) func() {
		return func() { subjects.Moments.Answered(&history.Attempt{Number: number, Status: status}) }
	}
	holding := func(number int) func() { return func() { subjects.Moments.Holding(number) } }
	for moment, happenings := range map[chaos.Moment][]func(){ // of which only the last is that moment
		chaos.RetryWaiting: {holding(1), answered(1, 200), answered(1, 404), answered(3, 500), answered(2, 500)},
		chaos.LastAttempt:  {holding(2), answered(3, 500), holding(3)},
	} {
		subjects.Moments = chaos.NewMoments(history.Promises{MaxAttempts: 3, Permanent: []int{404}}, time.Hour)
		steps := fmt.Sprintf("[{when: %s, run: ['true']}, {run: ['true'], for: 50ms}, {run: ['true'], for: 400ms}]", moment)
		records := perform(t.Context(), t, steps, subjects, func(c history.Chaos) {
			last := len(happenings) - 1
			for _, happen := range map[int][]func(){1: happenings[:last], 2: happenings[last:]}[c.Step] {
				if c.Recovered {
					happen()
				}
			}
		})
		if len(records) != 6 || records[4].Step != 0 || records[4].Aimed != (moment == chaos.RetryWaiting) {
			t.Errorf("%s: %+v", moment, records)
		}
	}
}
