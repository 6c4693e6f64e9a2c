package check_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/receiver"
)

// eager closes each event as soon as it may, where a real run first fills its room.
func eager(t *testing.T, header *history.Header, records []history.Record) *check.Judge {
	j := check.New(header)
	j.SetRoom(0)
	return feed(t, j, records)
}

func whole(t *testing.T, header *history.Header, records []history.Record) *check.Judge {
	j := check.New(header)
	j.SetRoom(math.MaxInt)
	return feed(t, j, records)
}

// longWorld goes on publishing for long after its faults, so that what they touched can close.
func longWorld(seed uint64) *world {
	w := randomWorld(seed)
	w.header.Planned, w.header.LoadEnds = 300, 90*sec
	w.sees.Status, w.header.Sees.Status = false, false // a sample of the statuses would hold every event of so small a run
	w.sees.StatusDead, w.header.Sees.StatusDead = false, false
	w.promises.GoneDisables, w.header.Promises.GoneDisables = false, false // a 410 rejects only what is still open
	return w
}

func TestClosingChangesNothingForACorrectSender(t *testing.T) {
	t.Parallel()
	closed, events := 0, 0
	for seed := range *worlds / 50 {
		w := longWorld(seed)
		records := w.run()
		j := eager(t, w.header, records)
		want, got := whole(t, w.header, records).Result(), j.Result()
		if diff := differ(want, got); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		closed, events = closed+w.header.Planned-len(j.Open()), events+w.header.Planned
	}
	if closed < events/2 {
		t.Errorf("only %d of %d events closed", closed, events)
	}
}

func TestLookingAtARunChangesNothing(t *testing.T) {
	t.Parallel()
	for seed := range *worlds / 250 {
		w := longWorld(seed)
		records := w.run()
		j := eager(t, w.header, nil)
		for part := range slices.Chunk(records, 50) {
			feed(t, j, part).Result()
		}
		if diff := differ(eager(t, w.header, records).Result(), j.Result()); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

// inOrder puts records where a run would have written them.
func inOrder(records []history.Record) []history.Record {
	at := func(r history.Record) time.Duration {
		switch {
		case r.Publish != nil:
			return r.Publish.Answered
		case r.Attempt != nil:
			return r.Attempt.Ended
		case r.DeadLetter != nil:
			return r.DeadLetter.At
		case r.Chaos != nil:
			return r.Chaos.At
		case r.Stall != nil:
			return r.Stall.To
		}
		return history.LongestTime
	}
	return slices.SortedStableFunc(slices.Values(records), func(a, b history.Record) int { return cmp.Compare(at(a), at(b)) })
}

// amidSteadyLoad tells a story of event 10, in a run that delivers one event a second for two minutes.
func amidSteadyLoad(t *testing.T, tell func(*story)) *check.Judge {
	s := fullStyle()
	s.sees.Status = false
	header := &history.Header{Revision: history.Revision, Run: "run", Planned: 120, LoadEnds: 120 * sec, Promises: s.promises, Sees: s.sees, Groups: []history.Group{{Name: "all", Count: 5, Weight: 1}}}
	records := []history.Record{{End: &history.End{At: 200 * sec, Ending: history.Drained}}}
	for event := range header.Planned {
		story := newStory(event, event%5, time.Duration(event)*sec)
		if event == 10 {
			tell(story)
		} else {
			story.try(0, 200)
		}
		records = append(records, story.records...)
	}
	return eager(t, header, inOrder(records))
}

func TestEveryBugIsNamedAlthoughEventsClose(t *testing.T) {
	t.Parallel()
	for _, bug := range bugs {
		if bug.check == "status-agrees" {
			continue // an event whose status is read is held open
		}
		if c := named(amidSteadyLoad(t, bug.tell).Result(), bug.check); c.Violations != 1 || c.Examples[0].Event != 10 {
			t.Errorf("a sender that %s: %+v", bug.name, c)
		}
	}
}

func TestWhatComesAfterItsEventHasClosedIsStillJudged(t *testing.T) {
	const late = 80 * sec
	for _, p := range []plant{
		{"success-is-final", "repeats", func(s *story) { s.tries(200, 0, late, late+sec) }},
		{"permanent-is-final", "retries", func(s *story) { s.tries(400, 0, late) }},
		{"attempt-limit", "starts over", func(s *story) { s.exhaust(); s.letter(6 * sec); s.try(late, 500) }},
		{"no-phantom", "delivers what it declined", func(s *story) { s.refuse(history.Declined, 429); s.kill(0, sec); s.try(late, 200) }},
		{"dlq-correct", "files a success", func(s *story) { s.try(0, 200); s.letter(late); s.letter(late + sec) }},
		{"dlq-correct", "files a success that it had taken up again", func(s *story) { s.letter(0); s.try(sec, 200); s.letter(late) }},
	} {
		j := amidSteadyLoad(t, p.tell)
		result := j.Result()
		if c := named(result, p.check); j.Find(10) != nil || c.Violations != 1 || c.Examples[0].Event != 10 || len(result.Stories) == 0 {
			t.Errorf("a sender that %s: %+v", p.name, c)
		}
		if live := j.Live(); live.Attempts != result.All.Attempts || *live.DLQ != *result.All.DLQ {
			t.Errorf("a sender that %s: %+v, but %+v while it ran", p.name, result.All.Counts, live)
		}
	}

	result := amidSteadyLoad(t, func(s *story) { s.tries(200, 0, late); s.kill(0, sec) }).Result()
	if result.Verdict != check.Inconclusive || !strings.Contains(result.Reasons[0], "too late to tell") || result.All.Duplicates != 1 {
		t.Errorf("a repeat long after a kill: %s %q", result.Verdict, result.Reasons)
	}
}

func TestWhatIsRecordedOnlyWhenItEndsFailsNoCorrectSender(t *testing.T) {
	for name, tell := range map[string]func(*story){
		"a request that was left open": func(s *story) {
			first := s.try(0, 0)
			first.Fault, first.HungUp, first.Ended, first.Number = receiver.Timeout, true, first.Arrived+30*sec, 1
			s.try(3100*ms, 200).Number = 2
		},
		"a slow call to the queue": func(s *story) { s.tries(200, 0, 31*sec); s.slow(history.Queue, 5*ms, 30*sec) },
	} {
		if result := amidSteadyLoad(t, tell).Result(); result.Verdict == check.Fail {
			t.Errorf("%s: %q", name, result.Reasons)
		}
	}
}

func TestWhatHasSettledClosesWhateverItMet(t *testing.T) {
	s := fullStyle()
	s.sees.Status = false
	for name, prepare := range map[string]func(*world){
		"a port that stays shut": func(w *world) { w.header.Groups[0].Windows = []history.Window{{To: 600 * sec, Shut: true}} },
		"a kill every ten seconds": func(w *world) {
			for at := sec; at < 300*sec; at += 10 * sec {
				w.addFault(history.Service, "kill", 0, at, at+100*ms)
			}
		},
	} {
		w := newWorld(1, s, 1000, 300*sec, history.Group{Name: "all", Count: 1, Weight: 1})
		w.misbehaves[0] = 0.9
		prepare(w)
		if open := len(eager(t, w.header, w.run()).Open()); open > 250 {
			t.Errorf("%s: %d of 1,000 events are open", name, open)
		}
	}
}

func TestE2EVolumeIDsThatAreUsedAgainAreFoundAtAnyDistance(t *testing.T) {
	const events, period = 600_000, 500_000
	j, s := check.New(steadyHeader(events, 10)), steady{endpoints: 10}
	for event := range events {
		records, again := s.records(event), s.records(event%period)
		records[0].Publish.ID, records[1].Attempt.ID = again[0].Publish.ID, again[0].Publish.ID
		feed(t, j, records[:])
	}
	if c := named(j.Result(), "stable-id"); c.Violations < 1000 || c.Examples[0].Event < period {
		t.Errorf("%+v", c)
	}
}
