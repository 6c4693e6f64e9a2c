package capacity

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
)

// externalDrain is how long a sender that outlives its step may take to work off the backlog.
const externalDrain = 15 * time.Minute

// noAnswer ends a search through no fault of the input or the set-up.
type noAnswer string

func (n noAnswer) Error() string { return string(n) }

const interrupted = noAnswer("the search was interrupted")

// runner performs the steps of one variant as real runs.
type runner struct {
	Options
	variant
	profile *target.Profile
	count   int
}

func (r *runner) try(ctx context.Context, t trial) (Step, error) {
	if harness.Interrupted(ctx, r.Stop) {
		return Step{}, interrupted
	}
	drain := time.Duration(r.scenario.Drain)
	if r.plan.External {
		drain = max(drain, externalDrain)
	}
	s, err := stepScenario(r.scenario, t, drain)
	if err != nil {
		return Step{}, err
	}
	r.count++
	dir := path.Join(r.folder, fmt.Sprintf("step-%02d-%s", r.count, strconv.FormatFloat(rounded(t.rate), 'f', -1, 64)))
	outcome, watch, err := r.perform(ctx, t, s, filepath.Join(r.Dir, dir))
	if err != nil {
		return Step{}, err
	}

	end := outcome.Ledger.End
	switch {
	case end.Ending == history.Skipped:
		return Step{}, noAnswer("the scenario was skipped: " + end.Reason)
	case end.Ending == history.SetupFailed:
		return Step{}, fmt.Errorf("set-up failed in %s: %s", filepath.Join(r.Dir, dir), end.Reason)
	case end.Ending == history.Interrupted && watch.stoppedBy == "":
		return Step{}, interrupted
	}
	events := func(use func(*ledger.Event)) error {
		_, err := ledger.Replay(filepath.Join(outcome.Summary.Dir, history.FileName), use)
		return err
	}
	step, err := newStep(t, outcome.Result, events, s.Rules(), cmp.Or(watch.stoppedBy, end.Reason))
	if err != nil {
		return Step{}, err
	}
	step.Dir, step.MachineBusy = dir, watch.machineBusy()
	r.OnStep(r.label, step)
	if left := step.Counts.Pending; r.plan.External && left > 0 && outcome.Ledger.AllSilent(end.At) == evidence.No {
		return step, noAnswer(fmt.Sprintf("the sender still owed %s from the step at %s, so no further step was started",
			format.Plural(left, "delivery", "deliveries"), format.Rate(t.rate)))
	}
	return step, nil
}

func (r *runner) perform(ctx context.Context, t trial, s *scenario.Scenario, dir string) (harness.Outcome, *stepWatch, error) {
	loading, stop := harness.UntilStopped(ctx, r.Stop)
	defer stop()

	w := &stepWatch{earlyStop: newEarlyStop(t, s, r.plan.Promises), length: t.length(), stop: stop}
	name := fmt.Sprintf("step %d at %s", r.count, format.Rate(t.rate))
	defer r.Progress.Done(name)
	outcome, err := harness.Run(ctx, harness.Options{
		Scenario: s, Profile: r.profile, Queues: r.Queues, Dir: dir, Origin: r.StepOrigin(dir),
		Stop: loading.Done(), Brief: !t.confirms, Watch: w.begin,
		Progress: func(stage string, now time.Duration, counts ledger.Counts) {
			r.Progress.Update(name, stage, now, counts)
			w.look(now)
		},
	})
	return outcome, w, err
}

// stepWatch follows a step's load. The harness calls it from one goroutine.
type stepWatch struct {
	earlyStop *earlyStop
	length    time.Duration
	stop      func()
	snapshot  func(use func(*check.Judge))

	stoppedBy   string
	first, last cpu.TimesStat
}

func (w *stepWatch) begin(snapshot func(use func(*check.Judge))) {
	w.snapshot, w.first = snapshot, machineTimes()
}

func (w *stepWatch) look(now time.Duration) {
	if w.snapshot == nil || w.stoppedBy != "" || now >= w.length {
		return
	}
	w.last = machineTimes()
	w.snapshot(func(j *check.Judge) { w.stoppedBy = w.earlyStop.reasonToStop(j.Ledger, now) })
	if w.stoppedBy != "" {
		w.stop()
	}
}

// machineBusy is 0 where the system does not tell.
func (w *stepWatch) machineBusy() float64 {
	busy := func(t cpu.TimesStat) float64 { return t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal }
	used, idle := busy(w.last)-busy(w.first), w.last.Idle+w.last.Iowait-w.first.Idle-w.first.Iowait
	if used <= 0 {
		return 0
	}
	return rounded(used / (used + max(idle, 0)))
}

func machineTimes() cpu.TimesStat {
	if times, err := cpu.Times(false); err == nil && len(times) > 0 {
		return times[0]
	}
	return cpu.TimesStat{}
}
