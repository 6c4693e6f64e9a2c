package check_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

var worlds = flag.Uint64("worlds", 2000, "how many simulated histories to judge")

func fold(t testing.TB, header *history.Header, records []history.Record, conditions ...check.Expectation) *check.Judge {
	t.Helper()
	return feed(t, check.New(header, conditions...), records)
}

// feed takes records that name their faults, as those of the first release do.
func feed(t testing.TB, j *check.Judge, records []history.Record) *check.Judge {
	t.Helper()
	for _, r := range records {
		if r.Chaos == nil || r.Chaos.Subject != history.Endpoints { // which that release did not have
			if r.Chaos == nil || r.Chaos.Subject != history.Link { // which came later, and bring their traits
				r.Upgrade()
			}
		}
		if err := j.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	return j
}

// differ compares all that two results say.
func differ(want, got check.Result) string {
	return cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(check.Result{}, "Ledger", "Stories"))
}

func named(r check.Result, name string) check.Check {
	return r.Checks[slices.IndexFunc(r.Checks, func(c check.Check) bool { return c.Name == name })]
}

// describe shows what a failing seed did to one event.
func describe(w *world, l *check.Judge, event int) string {
	text := fmt.Sprintf("\n%+v\n%+v\nstalls %v", w.style, w.header.Groups[l.Layout.Route(event).Group], w.stalls)
	for _, d := range l.Steps {
		text += fmt.Sprintf("\n%s %v", d.Label(), d.Span)
	}
	for _, d := range l.Find(event).Deliveries {
		text += fmt.Sprintf("\nevent %d (%s, sent %v) at %d: %s, letters %v", event, d.Event.Outcome, d.Event.Sent, d.Endpoint, d.State, d.Letters)
		for _, a := range d.Attempts {
			text += fmt.Sprintf("\n\t%v..%v %s hung up %v, retry after %v", a.Arrived, a.Ended, a.Answer(), a.HungUp, a.RetryAfter)
		}
	}
	return text
}

// lettersTell reports whether a job's dead letter could be told from all others, even if no attempt at it was ever seen.
func (w *world) lettersTell(j *job) bool {
	return w.sees.Dead && w.answersID && j.accepted && (w.namesEndpoints || w.layout.Route(j.event).Endpoints == 1)
}

func TestACorrectSenderIsNeverFailed(t *testing.T) {
	t.Parallel()
	passed, failed, excused := 0, 0, map[string]int{}
	for seed := range *worlds {
		w := randomWorld(seed)
		l := fold(t, w.header, w.run())
		result := l.Result()
		for _, c := range result.Checks {
			if excused[c.Name] += c.Excused; c.Verdict == check.Fail {
				t.Errorf("seed %d: %s: %s%s", seed, c.Name, c.Examples[0].Detail, describe(w, l, c.Examples[0].Event))
				failed++
			}
		}

		for _, j := range w.jobs {
			d := l.Find(j.event).At(j.endpoint)
			// Only a delivery that was given up on, after attempts that never arrived, may stay undecided.
			undecidable := len(d.Attempts) < j.counted && !w.lettersTell(j) && !w.sees.StatusDead
			if j.taken != (d.State == ledger.Delivered) || d.State == ledger.Pending && !undecidable {
				t.Errorf("seed %d: %+v is %s%s", seed, *j, d.State, describe(w, l, j.event))
				failed++
			}
		}
		// Where a dead letter bears an ID that was never learned, or names no endpoint, doubts may remain.
		blind := result.All.Pending > 0 || l.UnjoinedLetters()
		for _, reason := range result.Reasons {
			if !blind && result.Verdict != check.Fail && !containsAny(reason, "affected nothing", "met no open request", "starved", "accepted no", "had no samples", "dead letters name no endpoint") {
				t.Errorf("seed %d: inconclusive: %s", seed, reason)
				failed++
			}
		}
		if result.Verdict == check.Pass {
			passed++
		}
		if failed > 5 {
			t.FailNow()
		}
	}

	t.Logf("%d of %d passed outright; excused: %v", passed, *worlds, excused)
	if uint64(passed) < *worlds/3 {
		t.Errorf("only %d of %d histories passed outright", passed, *worlds)
	}
	for _, name := range []string{"accepts", "success-is-final", "permanent-is-final", "attempt-limit", "backoff", "retry-after", "dlq-correct", "status-agrees"} {
		if excused[name] == 0 {
			t.Errorf("no history needed an excuse from %s: the simulation is too tame", name)
		}
	}
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// without removes every trace of one delivery but its publish, as if the sender had dropped it.
func without(w *world, all []history.Record, j *job) (records []history.Record) {
	for _, r := range all {
		switch {
		case r.Attempt != nil && r.Attempt.Event == j.event && r.Attempt.Endpoint == j.endpoint:
		case r.DeadLetter != nil && w.letterOf[r.DeadLetter] == [2]int{j.event, j.endpoint}:
		case r.Status != nil && r.Status.Event == j.event && r.Status.Endpoint == j.endpoint:
			r.Status.Claim = history.ClaimsOpen
			records = append(records, r)
		default:
			records = append(records, r)
		}
	}
	return records
}

// A dropped delivery is always failed as lost, unless its port was shut for
// long enough to hide all its attempts and nothing shows whether the sender
// gave up. A correct sender leaves the same history then, so the run is
// inconclusive. Only a 410 that disables the endpoint cancels the debt.
func TestADroppedDeliveryIsAlwaysCaught(t *testing.T) {
	t.Parallel()
	caught, unknowable := 0, 0
	for seed := range *worlds {
		w := randomWorld(seed)
		records := w.run()
		owed := slices.DeleteFunc(w.jobs, func(j *job) bool { return !j.accepted })
		if len(owed) == 0 {
			continue
		}
		j := pick(w, owed...)
		l := fold(t, w.header, without(w, records, j))
		if _, gone := l.GoneAt(j.endpoint); gone || w.gone[j.endpoint] {
			continue
		}
		result := l.Result()
		noLoss := named(result, "no-loss")
		shut := len(w.header.Groups[w.layout.Route(j.event).Group].Windows) > 0
		switch {
		case noLoss.Verdict == check.Fail && result.Verdict == check.Fail && noLoss.Violations == 1 &&
			noLoss.Examples[0].Event == j.event && noLoss.Examples[0].Endpoint == j.endpoint:
			caught++
		case shut && !w.lettersTell(j) && !w.sees.StatusDead && noLoss.Verdict == check.Inconclusive && result.Verdict != check.Pass:
			unknowable++
		case shut && !w.lettersTell(j) && noLoss.Verdict != check.Pass && result.Verdict == check.Fail:
			caught++ // though its letterless sibling may be the one that is named
		default:
			t.Fatalf("seed %d: dropping %+v gave %+v%s", seed, *j, noLoss, describe(w, l, j.event))
		}
	}
	t.Logf("%d caught, %d unknowable", caught, unknowable)
}

func TestTheOrderOfRecordsDoesNotMatter(t *testing.T) {
	t.Parallel()
	for seed := range *worlds / 10 {
		w := randomWorld(seed)
		records := w.run()
		want := fold(t, w.header, records).Result()
		w.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		l := check.New(w.header)
		for _, r := range records {
			feed(t, l, []history.Record{r}).Live() // reading half-way must leave no trace
		}
		if diff := differ(want, l.Result()); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

func TestLiveCountsAgreeWithAFullPass(t *testing.T) {
	t.Parallel()
	for seed := range *worlds / 10 {
		w := randomWorld(seed)
		l := check.New(w.header)
		for _, r := range w.run() {
			feed(t, l, []history.Record{r})
			if r.End != nil || !w.chance(0.02) {
				continue
			}
			live, full := l.Live(), l.Result().All.Counts
			// Only a full pass sees events that arrived before their publish was answered,
			// refusals that a stray attempt followed, and letters that may be another delivery's.
			live.Unknown, full.Unknown = live.Unknown+live.Unsent, full.Unknown+full.Unsent
			live.Unsent, full.Unsent = 0, 0
			if len(w.faults)+len(w.stalls) > 0 || !w.namesEndpoints {
				live.Rejected, full.Rejected = live.Rejected+live.Exhausted+live.Pending, full.Rejected+full.Exhausted+full.Pending
				live.Exhausted, full.Exhausted, live.Pending, full.Pending = 0, 0, 0, 0
			}
			if diff := cmp.Diff(full, live); diff != "" {
				t.Fatalf("seed %d: %s", seed, diff)
			}
		}
	}
}
