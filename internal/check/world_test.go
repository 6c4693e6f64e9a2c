package check_test

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/receiver"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

// world simulates, in virtual time, a correct at-least-once sender, the
// receiver and the faults between them. It knows nothing of the checks.
type world struct {
	*rand.Rand
	style
	header *history.Header
	layout *history.Layout
	faults []*fault
	stalls []history.Stall
	// misbehaves is how often each group's receiver answers other than with a quick 200.
	misbehaves []float64
	// doubtful is how often a publish is declined or its answer lost, outside chaos.
	doubtful float64

	now      time.Duration
	agenda   agenda
	written  []written
	jobs     []*job
	gone     map[int]bool
	letterOf map[*history.DeadLetter][2]int // its event and endpoint
}

type fault struct {
	history.Chaos
	to time.Duration
}

func (f *fault) covers(t time.Duration) bool { return f.At <= t && t < f.to }

func (f *fault) hits(replica int) bool {
	return f.Subject == history.Service && (f.Replica == 0 || f.Replica == replica)
}

type written struct {
	at time.Duration
	history.Record
}

type appointment struct {
	at time.Duration
	do func()
}

type agenda []appointment

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)        { *a = append(*a, x.(appointment)) }
func (a *agenda) Pop() (last any) {
	last, *a = (*a)[len(*a)-1], (*a)[:len(*a)-1]
	return last
}

func (w *world) at(t time.Duration, do func()) { heap.Push(&w.agenda, appointment{max(t, w.now), do}) }

func (w *world) chance(p float64) bool { return w.Float64() < p }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.Int64N(int64(most-least)+1))
}

// mostly is short, but now and then as long as worst.
func (w *world) mostly(short, worst time.Duration) time.Duration {
	if w.chance(0.1) {
		return w.between(0, worst)
	}
	return w.between(short/10, short)
}

func pick[T any](w *world, options ...T) T { return options[w.IntN(len(options))] }

// harness is when the harness gets round to something that is due at t.
func (w *world) harness(t time.Duration) time.Duration {
	for _, s := range w.stalls {
		if s.From <= t && t < s.To {
			return s.To + w.between(0, 2*ms)
		}
	}
	return t
}

// record lets each record take its own time to reach the history.
func (w *world) record(at time.Duration, r history.Record) {
	w.written = append(w.written, written{at + w.mostly(ms, 300*ms), r})
}

// queueFault returns one of these queue faults that is in force, and counts it as having struck.
func (w *world) queueFault(actions ...string) *fault {
	for _, f := range w.faults {
		if f.Subject == history.Queue && f.covers(w.now) && slices.Contains(actions, f.Action) {
			f.Affected++
			return f
		}
	}
	return nil
}

func newWorld(seed uint64, s style, events int, load time.Duration, groups ...history.Group) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), style: s, gone: map[int]bool{}, misbehaves: make([]float64, len(groups))}
	w.letterOf = map[*history.DeadLetter][2]int{}
	w.header = &history.Header{
		Format: history.Format, Revision: history.Revision, Run: "run", Planned: events, LoadEnds: load, Groups: groups, Promises: s.promises, Sees: s.sees,
	}
	w.layout = w.header.Layout()
	for endpoint := range w.layout.Endpoints() {
		w.header.EndpointIDs = append(w.header.EndpointIDs, endpointID(endpoint))
	}
	return w
}

func (w *world) addFault(subject history.Subject, action string, replica int, from, to time.Duration) {
	w.faults = append(w.faults, &fault{history.Chaos{Step: len(w.faults), Subject: subject, Action: action, Replica: replica, At: from}, to})
	w.header.ChaosSteps++
}

// randomWorld draws a sender, its endpoints and all that goes wrong.
func randomWorld(seed uint64) *world {
	const load = 8 * sec
	dice := &world{Rand: rand.New(rand.NewPCG(seed, 2))}
	var groups []history.Group
	for _, name := range []string{"a", "b", "c"}[:1+dice.IntN(3)] {
		group := history.Group{Name: name, Count: 1 + dice.IntN(3), Fanout: dice.chance(0.3), Weight: 1 + dice.IntN(3)}
		if from := dice.between(0, load); dice.chance(0.2) {
			group.Windows = []history.Window{{From: from, To: from + dice.between(100*ms, 8*sec), Label: "refuse", Shut: true}}
		}
		groups = append(groups, group)
	}
	w := newWorld(seed, randomStyle(dice), 30, load, groups...)
	for i := range groups {
		w.misbehaves[i] = pick(w, 0, 0.2, 0.6, 0.95)
	}
	if w.chance(0.3) {
		w.doubtful, w.header.Expect = 0.1, []string{"declined <= 100%", "unknown <= 100%"}
	}
	for at := w.between(0, 6*sec); at < 2*load && w.chance(0.75); at += w.between(100*ms, 3*sec) {
		length := w.between(50*ms, 5*sec)
		if w.chance(0.6) {
			w.addFault(history.Service, pick(w, "kill", "kill", "pause", "stop"), w.IntN(w.replicas+1), at, at+length)
			at += length
		} else {
			w.addFault(history.Queue, pick(w, "down", "throttle", "slow", "duplicate", "drop-deletes", "partial-batch", "wipe"), 0, at, at+length)
		}
	}
	for at := w.between(0, load); at < 3*load && w.chance(0.5); at += w.between(10*ms, 3*sec) {
		length := pick(w, w.between(75*ms, 400*ms), w.between(400*ms, 2*sec), w.between(2*sec, 9*sec))
		w.stalls = append(w.stalls, history.Stall{From: at, To: at + length})
		at += length
	}
	return w
}

// run returns the history, without its header.
func (w *world) run() (records []history.Record) {
	for event := range w.header.Planned {
		scheduled := w.header.LoadEnds * time.Duration(event) / time.Duration(w.header.Planned)
		w.at(w.harness(scheduled), func() { w.publish(event, scheduled) })
	}
	for len(w.agenda) > 0 {
		next := heap.Pop(&w.agenda).(appointment)
		w.now = next.at
		next.do()
	}

	for _, f := range w.faults {
		began, ended := f.Chaos, f.Chaos
		began.Affected, ended.At, ended.Recovered = 0, f.to, true
		w.record(f.At, history.Record{Chaos: &began})
		w.record(f.to, history.Record{Chaos: &ended})
	}
	for _, s := range w.stalls {
		// A starved harness may get a few turns, enough for its pulse but not for its backlog.
		for starved := w.chance(0.3); starved && s.To-s.From > 800*ms; {
			part := history.Stall{From: s.From, To: s.From + w.between(200*ms, 400*ms)}
			w.record(part.To, history.Record{Stall: &part})
			s.From = part.To + w.between(0, 200*ms)
		}
		w.record(s.To, history.Record{Stall: &s})
	}
	slices.SortStableFunc(w.written, func(a, b written) int { return cmp.Compare(a.at, b.at) })
	for _, r := range w.written {
		records = append(records, r.Record)
	}

	// Nothing happens for a long while, so that every endpoint falls silent.
	end := max(w.now, w.written[len(w.written)-1].at) + 2*w.promises.RetryWithin + 20*sec
	for _, j := range w.jobs {
		if w.sees.Status {
			records = append(records, history.Record{Status: &history.Status{Event: j.event, Endpoint: j.endpoint, At: end, Claim: w.claim(j)}})
		}
	}
	return append(records, history.Record{End: &history.End{At: end, Ending: history.Drained}})
}

// answer is how the receiver means to treat one request.
type answer struct {
	history.Attempt
	delay time.Duration
}

func (w *world) chooseAnswer(endpoint int) (a answer) {
	a.Status, a.delay = 200, w.between(0, ms)
	if !w.chance(w.misbehaves[w.layout.TopicOf(endpoint).Group]) {
		return a
	}
	a.Status = pick(w, 200, 200, 500, 500, 500, 503, 429, 408, 400, 302)
	switch {
	case w.chance(0.01):
		a.Status = 410
	case a.Status == 302:
		a.Fault = receiver.Redirect
	case a.Status == 429 || a.Status == 503:
		a.RetryAfter = pick(w, 0, sec, 3*sec, 20*sec)
	case w.chance(0.4):
		a.Fault = pick(w, receiver.Timeout, receiver.Reset, receiver.Close, receiver.Garbage, receiver.LostAck, receiver.Drip, receiver.Flood)
		if a.Fault == receiver.LostAck {
			a.Status = 200
		} else if a.Fault != receiver.Drip && a.Fault != receiver.Flood {
			a.Status = 0
		}
	}
	if w.chance(0.3) {
		a.delay = pick(w, w.between(0, 2*w.timeout), w.timeout+w.between(-20*ms, 20*ms), w.timeout/2+w.between(-20*ms, 20*ms))
	}
	return a
}

// shutBetween is when an endpoint's port was first shut in a stretch. The receiver shuts and opens it late if it is stalled.
func (w *world) shutBetween(endpoint int, from, to time.Duration) (at time.Duration, shut bool) {
	for _, window := range w.header.Groups[w.layout.TopicOf(endpoint).Group].Windows {
		if shuts := w.harness(window.From); window.Shut && shuts <= to && from < w.harness(window.To+20*ms) {
			return max(from, shuts), true
		}
	}
	return 0, false
}

// exchange plays out one request, which the sender gives up on at leaves. It
// returns what the sender learns, and when: a status of 0 is a failure without one.
func (w *world) exchange(j *job, signed int64, leaves time.Duration) (learned answer, at time.Duration) {
	reaches := w.now + w.mostly(ms, w.timeout/5)
	if _, shut := w.shutBetween(j.endpoint, reaches, reaches); shut {
		j.hidden++
		return answer{}, reaches
	}
	a := w.chooseAnswer(j.endpoint)
	a.Event, a.Endpoint, a.ID, a.Signed = j.event, j.endpoint, eventID(j.event), signed
	a.Arrived = w.harness(reaches)
	noticed := max(a.Arrived, w.harness(leaves+w.mostly(ms, 200*ms)))
	for _, f := range w.faults { // like the built-in scenarios, it holds requests open across a kill or a stop
		if wait := f.At - a.Arrived; f.Subject == history.Service && f.Action != "pause" && 0 < wait && wait < w.timeout/2 {
			a.delay = max(a.delay, wait+5*ms)
		}
	}
	a.Ended = w.harness(a.Arrived + a.delay)
	heard := w.harness(a.Ended+w.between(0, ms)) + w.mostly(ms, w.timeout/5)

	learned = a
	switch shutAt, shut := w.shutBetween(j.endpoint, a.Arrived, min(a.Ended, noticed)); {
	case shut:
		a.Ended, a.Status, a.Fault, a.RetryAfter = shutAt, 0, receiver.Refuse, 0
		learned, heard = answer{}, shutAt+ms
	case a.Fault == receiver.Timeout:
		a.Ended, a.HungUp, heard = noticed, true, leaves
	case noticed < a.Ended:
		a.Ended, a.HungUp, a.Status, a.Fault, a.RetryAfter = noticed, true, 0, "", 0
	case a.Fault == receiver.Drip || a.Fault == receiver.Flood:
		if w.readsBodies {
			heard = leaves
		}
		a.Ended, a.HungUp = max(a.Ended, w.harness(min(heard, leaves)+w.mostly(ms, 2*sec))), true
	case a.Fault == receiver.LostAck:
		learned = answer{}
	}
	j.taken = j.taken || a.Status == 200
	w.record(a.Ended, history.Record{Attempt: &a.Attempt})
	if heard >= leaves {
		return answer{}, leaves
	}
	return learned, heard
}
