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

// afterLink has an event that is delivered, then a fault of a link, and a second event at a later time.
func afterLink(fault link.Fault, at time.Duration, tell func(*story)) func(*trial) {
	return func(r *trial) {
		r.works()
		r.breakLink(fault, 0, sec)
		r.second = newStory(1, 1, at)
		tell(r.second)
	}
}

// andEvery follows a hang with events a gap apart, from 3s to 60s. Those that are refused get a status, or with 0 time out.
func andEvery(gap time.Duration, status int, refused func(at time.Duration) bool) func(*trial) {
	return func(r *trial) {
		afterLink("hang", 2*sec, func(s *story) { s.try(0, 200) })(r)
		for at := 3 * sec; at <= 60*sec; at += gap {
			s := newStory(r.header.Planned, r.header.Planned%2, at)
			if r.header.Planned++; !refused(at) {
				s.try(0, 200)
			} else if s.refuse(history.Unknown, status); status == 0 {
				s.published.Answered += 10 * sec
			}
			r.second.records = append(r.second.records, s.records...)
		}
	}
}

func TestABrokenConnectionCanStrikeOnceWhenItIsNextUsed(t *testing.T) {
	repeats := func(times ...time.Duration) func(*story) { return func(s *story) { s.tries(200, times...) } }
	expectVerdicts(t, check.Pass, []verdictCase{
		{"", afterLink("hang", 40*sec, repeats(0, 5*sec))},
		{"", afterLink("cut", 2*sec, repeats(0, 2*sec, 4*sec))},
		{"", andEvery(sec, 500, func(at time.Duration) bool { return at < 6*sec || at == 30*sec || at == 50*sec })},
	})
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"affected nothing", func(r *trial) { r.works(); r.breakLink("cut", 0, sec).Affected = 0 }},
		{"accepted nothing after", afterLink("cut", 50*sec, func(s *story) { s.refuse(history.Unknown, 500) })},
		{"still have been working", func(r *trial) {
			afterLink("hang", 70*sec, func(s *story) { s.try(0, 500) })(r)
			r.header.Promises.RecoversWithin, r.end.At = 60*sec, 110*sec
		}},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"success-is-final", afterLink("lose-replies", 40*sec, repeats(0, 5*sec))},
		{"success-is-final", afterLink("cut", 40*sec, repeats(0, 5*sec, 10*sec))},
		{"success-is-final", func(r *trial) { r.tries(200, 0, 30*sec); r.breakLink("hang", 20*sec, 21*sec) }},
		{"accepts", andEvery(sec/2, 500, func(at time.Duration) bool { return at%sec != 0 })},
		{"accepts", andEvery(25*sec, 500, func(time.Duration) bool { return true })},
		{"no-loss", func(r *trial) { r.try(0, 500); r.breakLink("hang", 0, sec) }},
	})
}

func TestASenderThatNeverAnswersAgainIsStuckAndNotSlow(t *testing.T) {
	timesOut := andEvery(25*sec, 0, func(time.Duration) bool { return true })
	expectVerdicts(t, check.Fail, []verdictCase{{"accepts", timesOut}})
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"too slow", func(r *trial) {
		timesOut(r)
		r.second.records[1].Attempt.Arrived, r.second.records[1].Attempt.Ended = 65*sec, 65*sec
	}}})
}
