package forecast

import (
	"fmt"
	"net/http"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/receiver"
)

// recorder passes what happens to the sampled deliveries to the history's file and to the judge.
type recorder struct {
	file  *history.Writer
	judge *check.Judge
	err   error
}

func newRecorder(header *history.Header, file *history.Writer) *recorder {
	return &recorder{file: file, judge: check.New(header), err: file.Write(&history.Record{Header: header})}
}

func (r *recorder) add(record history.Record) {
	if r.err == nil {
		r.err = r.judge.Add(record)
	}
	if r.err == nil {
		r.err = r.file.Write(&record)
	}
}

// endpointOf is where the history's own layout sends a delivery. Without sampling, that is e.
func (r *recorder) endpointOf(e *endpoint, d delivery) int {
	if e.fanout {
		return e.number
	}
	return r.judge.Layout.Route(int(d.record)).FirstEndpoint
}

func (r *recorder) publish(d delivery, now time.Duration, accepted bool) {
	if d.record == unrecorded {
		return
	}
	p := history.Publish{Event: int(d.record), Scheduled: now, Sent: now, Answered: now, Outcome: history.Accepted, Status: http.StatusAccepted}
	if !accepted {
		p.Outcome, p.Status, p.Error = history.Declined, http.StatusTooManyRequests, "over service.rate_limit"
	}
	r.add(history.Record{Publish: &p})
}

func (r *recorder) attempt(e *endpoint, d delivery, arrived time.Duration, x exchange) {
	if d.record == unrecorded {
		return
	}
	r.add(history.Record{Attempt: &history.Attempt{
		Event: int(d.record), Endpoint: r.endpointOf(e, d), Arrived: arrived, Ended: arrived + x.Delay,
		Status: x.Status, Fault: x.Fault, RetryAfter: x.RetryAfter, HungUp: x.hungUp, AnswerTraits: receiver.TraitsOf(x.Fault).Recorded(),
	}})
}

func (r *recorder) deadLetter(e *endpoint, d delivery, now time.Duration) {
	if d.record == unrecorded {
		return
	}
	letter := history.DeadLetter{At: now, Event: new(int(d.record)), EndpointID: r.judge.Header.EndpointIDs[r.endpointOf(e, d)]}
	r.add(history.Record{DeadLetter: &letter})
}

// disabled takes a delivery that was given up because its endpoint is gone. The
// judge knows that only from a 410, so if the sample missed it, this one gets it.
func (r *recorder) disabled(e *endpoint, d delivery, now time.Duration) {
	if d.record == unrecorded {
		return
	}
	if _, known := r.judge.GoneAt(r.endpointOf(e, d)); !known {
		r.attempt(e, d, now, exchange{Answer: receiver.Answer{Status: http.StatusGone}})
	}
}

// ends counts deliveries by the states that a sample must not hide.
type ends [len(endNames)]int

const (
	pending = iota
	rejected
	exhausted
)

var endNames = [...]string{"pending", "rejected", "exhausted"}

func (g *group) tally(d delivery, end, n int) {
	if g.playedEnds[end] += n; d.record != unrecorded {
		g.sampledEnds[end] += n
	}
}

// noteBlindSpots keeps a sample from passing on what it happened to leave out.
func (r *recorder) noteBlindSpots(groups []*group, now time.Duration) {
	for _, g := range groups {
		for end, name := range endNames {
			if g.playedEnds[end] > 0 && g.sampledEnds[end] == 0 {
				r.add(history.Record{Note: &history.Note{At: now, Inconclusive: true, Text: fmt.Sprintf(
					"about %.0f deliveries of %s would be %s, too few to show in the sample: raise --sample", float64(g.playedEnds[end])*g.weight, g.name, name)}})
			}
		}
	}
}
