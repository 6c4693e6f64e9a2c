package capacity

import (
	"cmp"
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/receiver"
)

// model is a sender with so many slots, played in virtual time into a real ledger.
type model struct {
	slots    int
	delay    time.Duration
	failures int     // the attempts that fail for a flaky event
	flaky    float64 // the share of such events
	backoff  time.Duration

	poisson      bool
	randomDelay  bool
	newestFirst  bool
	retriesLast  bool
	pollEvery    time.Duration // it only sees new events this often
	freeze       span          // it starts no attempt then
	generatorMax float64       // events a second
	loses        func(rate float64, event int) bool
	seed         uint64
}

func (m model) ceiling() float64 {
	return float64(m.slots) / m.delay.Seconds() / (1 + m.flaky*float64(m.failures))
}

type job struct {
	at             time.Duration
	event, attempt int // event is -1 for a slot that comes free
}

type agenda []job

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)        { *a = append(*a, x.(job)) }
func (a *agenda) Pop() (last any) {
	last, *a = (*a)[len(*a)-1], (*a)[:len(*a)-1]
	return last
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// play gives each record to add, with the time at which the harness would have it.
func (m model) play(t trial, events int, add func(time.Duration, history.Record)) (end time.Duration) {
	chance := rand.New(rand.NewPCG(m.seed, uint64(t.rate)))
	due := make([]time.Duration, t.events())
	for i := range due {
		if due[i] = seconds(float64(i) / t.rate); m.poisson {
			due[i] = time.Duration(chance.Int64N(int64(t.length())))
		}
	}
	slices.Sort(due)
	var coming agenda
	for event, at := range due[:events] {
		sent := at
		if m.generatorMax > 0 {
			sent = max(at, seconds(float64(event)/m.generatorMax))
		}
		add(sent, history.Record{Publish: &history.Publish{Event: event, Scheduled: at, Sent: sent, Answered: sent, Outcome: history.Accepted}})
		if m.loses == nil || !m.loses(t.rate, event) {
			heap.Push(&coming, job{sent.Truncate(m.pollEvery) + m.pollEvery, event, 1})
		}
	}

	free := m.slots
	var ready [2][]job
	for coming.Len() > 0 {
		j := heap.Pop(&coming).(job)
		switch end = j.at; {
		case m.freeze.holds(j.at):
			j.at = m.freeze.to
			heap.Push(&coming, j)
		case j.event < 0:
			free++
		case m.retriesLast && j.attempt > 1:
			ready[1] = append(ready[1], j)
		default:
			ready[0] = append(ready[0], j)
		}
		for lane := range ready {
			for ; free > 0 && len(ready[lane]) > 0 && !m.freeze.holds(end); free-- {
				next, last := ready[lane][0], len(ready[lane])-1
				if m.newestFirst {
					next, ready[lane] = ready[lane][last], ready[lane][:last]
				} else {
					ready[lane] = ready[lane][1:]
				}
				a := &history.Attempt{Event: next.event, Arrived: end, Ended: end + m.delay, Status: 200}
				if m.randomDelay {
					a.Ended = end + seconds(m.delay.Seconds()*(0.5+chance.Float64()))
				}
				if _, draw := math.Modf(float64(next.event) * math.Phi); draw < m.flaky && next.attempt <= m.failures {
					a.Status = 500
					heap.Push(&coming, job{a.Ended + seconds(m.backoff.Seconds()*(1+chance.Float64()/2)), next.event, next.attempt + 1})
				}
				heap.Push(&coming, job{at: a.Ended, event: -1})
				add(a.Ended, history.Record{Attempt: a})
			}
		}
	}
	return max(end, t.length())
}

func (t trial) events() int { return int(t.rate * t.length().Seconds()) }

func newLedger(t trial) *check.Judge {
	j := check.New(&history.Header{
		Format: history.Format, Run: "model", Planned: t.events(), LoadEnds: t.length(), Warmup: t.lead,
		Groups: []history.Group{{Name: "all", Count: 1, Weight: 1}}, Promises: history.Promises{RetryWithin: time.Minute},
	})
	j.SetRoom(math.MaxInt)
	return j
}

func judgeStep(tb testing.TB, t trial, j *check.Judge, rules [][]receiver.Rule, stoppedBy string) Step {
	step, err := newStep(t, j.Result(), func(use func(*ledger.Event)) error {
		for _, e := range j.Open() {
			use(e)
		}
		return nil
	}, rules, stoppedBy)
	if err != nil {
		tb.Fatal(err)
	}
	return step
}

func mustAdd(tb testing.TB, l *check.Judge, record history.Record) {
	if err := l.Add(record); err != nil {
		tb.Fatal(err)
	}
}

// watch plays a step past its early stop, and returns how many events are sent before that stops it.
func (m model) watch(tb testing.TB, t trial) (events int, stoppedBy string) {
	type timed struct {
		at     time.Duration
		record history.Record
	}
	var records []timed
	l := newLedger(t)
	m.play(t, l.Header.Planned, func(at time.Duration, r history.Record) { records = append(records, timed{at, r}) })
	slices.SortStableFunc(records, func(a, b timed) int { return cmp.Compare(a.at, b.at) })

	rules := []receiver.Rule{{Delay: &receiver.Delay{P50: units.Duration(m.delay)}}}
	o := newEarlyStop(t, &scenario.Scenario{Endpoints: []scenario.Group{{Rules: rules}}}, history.Promises{})
	for now := time.Duration(0); stoppedBy == "" && now < t.length(); now += time.Second {
		for ; len(records) > 0 && records[0].at <= now; records = records[1:] {
			mustAdd(tb, l, records[0].record)
		}
		stoppedBy = o.reasonToStop(l.Ledger, now)
	}
	if stoppedBy == "" {
		return l.Header.Planned, ""
	}
	return l.Live().Accepted, stoppedBy
}

func (m model) step(tb testing.TB, t trial) Step {
	l := newLedger(t)
	events, stoppedBy := m.watch(tb, t)
	end := m.play(t, events, func(_ time.Duration, r history.Record) { mustAdd(tb, l, r) })
	mustAdd(tb, l, history.Record{End: &history.End{At: end + 2*time.Minute, Ending: history.Drained}})
	return judgeStep(tb, t, l, make([][]receiver.Rule, 1), stoppedBy)
}

const defaultWindow = 7 * time.Second

var twoCores = setting{cpus: 2, replicas: 1, sqs: "embedded", inFlightLimit: 1000}

func (m model) search(tb testing.TB, first float64) Result {
	s := search{first: first, most: 1e6, window: defaultWindow, try: func(t trial) (Step, error) { return m.step(tb, t), nil }}
	err := s.run()
	return Question{}.conclude(s.steps, err, twoCores)
}
