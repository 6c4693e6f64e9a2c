package check_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// style is one way to build a correct sender.
type style struct {
	promises history.Promises
	sees     history.Sees
	timeout  time.Duration // which it need not have promised
	lease    time.Duration
	skew     time.Duration
	jitter   float64
	replicas int

	countsFirst    bool // an attempt is counted before it is sent, so a crash can use one up
	forgetful      bool // only the deletion of its message marks a delivery as finished
	earlyLetters   bool // abandoned polls send messages to the DLQ early, and it takes them up again
	filesRefusals  bool
	namesEndpoints bool // in its dead letters
	answersID      bool // to a publish
	readsBodies    bool
	usesOurQueue   bool // which stalls with the harness
}

func fullStyle() style {
	return style{
		promises: history.Promises{
			MaxAttempts: 4, Permanent: []int{400, 410}, Backoff: []time.Duration{sec, 2 * sec}, RetryAfter: true,
			NoRedirects: true, Timeout: 2 * sec, RetryWithin: 15 * sec,
		},
		sees:    history.Sees{Signature: true, ID: true, Dead: true, Status: true, StatusDead: true},
		timeout: 2 * sec, lease: sec, replicas: 2, namesEndpoints: true, answersID: true,
	}
}

func randomStyle(w *world) style {
	s := fullStyle()
	s.timeout, s.lease = pick(w, 500*ms, sec, 2*sec, 5*sec), pick(w, sec, 3*sec)
	s.skew, s.jitter, s.replicas = w.between(-time.Hour, time.Hour), pick(w, 0, 0.5), 1+w.IntN(3)
	s.promises.Timeout = s.timeout
	if s.timeout >= sec && w.chance(0.2) {
		s.promises.Timeout = 0
	}
	s.promises.MaxAttempts, s.promises.GoneDisables = 1+w.IntN(6), w.chance(0.2)
	s.promises.Backoff = pick(w, []time.Duration{sec}, []time.Duration{sec, 2 * sec, 4 * sec}, []time.Duration{100 * ms}, []time.Duration{3 * sec, 0, sec})
	s.promises.RetryAfter = w.chance(0.7)
	if w.chance(0.2) {
		s.promises.Permanent, s.promises.GoneDisables = nil, false
	}
	s.sees.Dead, s.sees.Status = w.chance(0.6), w.chance(0.5)
	s.sees.StatusDead = s.sees.Status && w.chance(0.7)
	s.countsFirst, s.forgetful, s.readsBodies, s.usesOurQueue = w.chance(0.5), w.chance(0.3), w.chance(0.5), w.chance(0.5)
	s.earlyLetters, s.filesRefusals = s.sees.Dead && w.chance(0.4), w.chance(0.2)
	s.namesEndpoints, s.answersID = w.chance(0.7), w.chance(0.8)
	return s
}

func eventID(event int) string       { return fmt.Sprint("evt_", event) }
func endpointID(endpoint int) string { return fmt.Sprint("ep_", endpoint) }

// job is the sender's record of one delivery.
type job struct {
	event, endpoint int
	counted         int
	holder          int // rises with each lease, so that a former holder cannot schedule a retry
	outcome         history.Claim
	duplicatedBy    []*fault

	// The truth, of which the sender may know nothing.
	accepted, taken bool
	sent, hidden    int
}

func (w *world) claim(j *job) history.Claim {
	if j.outcome == history.ClaimsDead && !w.sees.StatusDead {
		return history.ClaimsOpen
	}
	return j.outcome
}

func (w *world) replicasUp() (up []int) {
	for replica := 1; replica <= w.replicas; replica++ {
		if !slices.ContainsFunc(w.faults, func(f *fault) bool { return f.hits(replica) && f.covers(w.now) }) {
			up = append(up, replica)
		}
	}
	return up
}

func (w *world) publish(event int, scheduled time.Duration) {
	p := &history.Publish{Event: event, Scheduled: scheduled, Sent: w.now, Outcome: history.Accepted, Status: 202}
	p.Answered = w.harness(w.now + w.mostly(2*ms, 200*ms))
	if w.IntN(w.replicas) >= len(w.replicasUp()) || w.chance(w.doubtful) {
		p.Outcome, p.Status = pick(w, history.Declined, history.Unknown), 0
	} else if w.answersID {
		p.ID = eventID(event)
	}
	w.record(p.Answered, history.Record{Publish: p})
	if p.Outcome == history.Declined || p.Outcome == history.Unknown && w.chance(0.5) {
		return
	}
	topic := w.layout.Route(event)
	for i := range topic.Endpoints {
		j := &job{event: event, endpoint: topic.FirstEndpoint + i, accepted: p.Outcome == history.Accepted}
		w.jobs = append(w.jobs, j)
		w.offer(j, w.now+w.mostly(ms, 500*ms))
	}
}

// offer makes a job's message visible, unless someone has leased it since.
func (w *world) offer(j *job, at time.Duration) {
	holder := j.holder
	w.at(at, func() {
		up := w.replicasUp()
		switch {
		case j.holder != holder || j.outcome != "":
		case w.usesOurQueue && w.harness(w.now) > w.now:
			w.offer(j, w.harness(w.now))
		case len(up) == 0 || w.queueFault("down", "wipe") != nil || w.chance(0.5) && w.queueFault("throttle", "slow") != nil:
			w.offer(j, w.now+w.between(100*ms, 600*ms))
		case w.gone[j.endpoint]:
			j.outcome = history.ClaimsDead
		case j.counted >= w.promises.MaxAttempts && j.sent > 0:
			j.outcome = history.ClaimsDead
			w.deadLetter(j)
		case w.earlyLetters && w.chance(0.1):
			w.offer(j, w.deadLetter(j)+w.between(ms, 2*sec))
		default:
			w.attempt(j, pick(w, up...))
		}
	})
}

// deadLetter returns when the harness saw it.
func (w *world) deadLetter(j *job) time.Duration {
	letter := &history.DeadLetter{At: w.harness(w.now + w.mostly(5*ms, sec)), EventID: eventID(j.event)}
	if w.namesEndpoints {
		letter.EndpointID = endpointID(j.endpoint)
	}
	if w.sees.Dead {
		w.letterOf[letter] = [2]int{j.event, j.endpoint}
		w.record(letter.At, history.Record{DeadLetter: letter})
	}
	return letter.At
}

// worker is one replica's hold on a job.
type worker struct {
	*world
	replica int
	since   time.Duration
}

// killed is when the worker's process dies, or a time that is never reached.
func (k worker) killed() time.Duration {
	for _, f := range k.faults {
		if f.hits(k.replica) && f.Action == "kill" && f.At >= k.since {
			return f.At + ms
		}
	}
	return time.Hour
}

// awake is when the worker gets round to something that is due at t.
func (k worker) awake(t time.Duration) time.Duration {
	for _, f := range k.faults {
		if f.hits(k.replica) && f.Action == "pause" && f.covers(t) {
			return f.to
		}
	}
	return t
}

func (k worker) then(t time.Duration, do func()) {
	if t = k.awake(t); t < k.killed() {
		k.at(t, do)
	}
}

func (w *world) attempt(j *job, replica int) {
	j.holder++
	k, holder, finished := worker{w, replica, w.now}, j.holder, false
	if w.countsFirst {
		j.counted++
	}

	// A lease is renewed for as long as its holder and the queue both run.
	expire := func(from, to time.Duration) {
		if expiry := from + w.between(w.lease/2, w.lease); from >= k.since && expiry < to {
			w.at(expiry, func() {
				if !finished && j.holder == holder {
					w.offer(j, w.now)
				}
			})
		}
	}
	expire(k.killed(), time.Hour)
	for _, f := range w.faults {
		if f.hits(replica) && f.Action == "pause" {
			expire(f.At, f.to)
		}
	}
	for _, s := range w.stalls {
		if w.usesOurQueue && s.To-s.From > sec {
			expire(s.From, s.To)
		}
	}
	if f := w.queueFault("duplicate"); f != nil && !slices.Contains(j.duplicatedBy, f) && w.chance(0.5) {
		j.duplicatedBy = append(j.duplicatedBy, f)
		w.offer(j, w.now+w.between(0, 50*ms))
	}

	signed := int64((1_700_000_000*sec + w.now + w.skew) / sec)
	k.then(w.now+w.mostly(ms, 100*ms), func() {
		j.sent++
		deadline := w.now + w.timeout
		learned, at := w.exchange(j, signed, min(k.awake(deadline), k.killed()))
		if k.awake(at) >= deadline && w.chance(0.5) {
			learned = answer{} // on waking, it sees its timer before its socket
		}
		k.then(at+w.mostly(2*ms, 500*ms), func() {
			finished = true
			w.store(j, learned, holder == j.holder)
		})
	})
}

// store acts on an attempt's result, and moves the job's message if the worker still holds it.
func (w *world) store(j *job, learned answer, holds bool) {
	if !w.countsFirst {
		j.counted++
	}
	refused := slices.Contains(w.promises.Permanent, learned.Status)
	final := refused || learned.Status == 200
	w.gone[j.endpoint] = w.gone[j.endpoint] || learned.Status == 410 && w.promises.GoneDisables
	failing := []string{"down", "throttle", "slow", "partial-batch"}
	if final {
		failing = append(failing, "drop-deletes")
	}

	switch {
	case w.forgetful && holds && j.outcome == "" && w.chance(0.7) && w.queueFault(failing...) != nil:
		w.offer(j, w.now+w.between(0, w.lease))
	case learned.Status == 200:
		j.outcome = history.ClaimsDelivered
	case j.outcome != "":
	case refused:
		j.outcome = history.ClaimsDead
		if w.filesRefusals {
			w.deadLetter(j)
		}
	case !holds:
	case j.counted >= w.promises.MaxAttempts:
		w.offer(j, w.now+w.between(0, w.lease))
	default:
		wait := w.promises.Backoff[min(j.counted, len(w.promises.Backoff))-1]
		if w.promises.RetryAfter {
			wait = max(wait, learned.RetryAfter)
		}
		w.offer(j, w.now+wait+time.Duration(w.Float64()*w.jitter*float64(wait)))
	}
}
