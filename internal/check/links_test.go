package check_test

import (
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/link"
)

// breakLink adds a fault of a link, and returns the record of its end.
func (s *story) breakLink(fault link.Fault, from, to time.Duration) *history.Chaos {
	ended := s.chaos(history.Link, string(fault), from, to)
	ended.StepTraits = fault.Kind().Traits
	s.records[len(s.records)-2].Chaos.StepTraits = ended.StepTraits
	return ended
}

func TestABrokenConnectionCanStrikeWhenItIsNextUsed(t *testing.T) {
	repeatsLater := func(fault link.Fault) func(*trial) {
		return func(r *trial) {
			r.works()
			r.breakLink(fault, 0, sec)
			r.second = newStory(1, 1, 40*sec)
			r.second.tries(200, 0, 5*sec)
		}
	}
	refusesAt := func(at time.Duration) func(*trial) {
		return func(r *trial) {
			r.works()
			r.breakLink("hang", 0, sec)
			r.second = newStory(1, 1, at)
			r.second.refuse(history.Unknown, 500)
		}
	}
	expectVerdicts(t, check.Pass, []verdictCase{{"", repeatsLater("hang")}, {"", repeatsLater("cut")}, {"", refusesAt(1500 * ms)}})
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"affected nothing", func(r *trial) { r.works(); r.breakLink("cut", 0, sec).Affected = 0 }},
		{"accepted nothing after", func(r *trial) { refusesAt(50 * sec)(r); r.header.Promises.RecoversWithin = 60 * sec }},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"success-is-final", repeatsLater("lose-replies")},
		{"success-is-final", func(r *trial) { r.tries(200, 0, 30*sec); r.breakLink("hang", 20*sec, 21*sec) }},
		{"accepts", refusesAt(50 * sec)},
		{"no-loss", func(r *trial) { r.try(0, 500); r.breakLink("hang", 0, sec) }},
	})
}

func TestASenderThatNeverAnswersAgainIsStuckAndNotSlow(t *testing.T) {
	timesOutLater := func(r *trial) {
		r.works()
		r.breakLink("hang", 0, sec)
		r.second = newStory(1, 1, 40*sec)
		r.second.refuse(history.Unknown, 0)
		r.second.published.Answered = 50 * sec
	}
	expectVerdicts(t, check.Fail, []verdictCase{{"accepts", timesOutLater}})
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"too slow", func(r *trial) { timesOutLater(r); r.second.try(12*sec, 200) }}})
}
