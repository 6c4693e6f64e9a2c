package report

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/summary"
)

const ms = time.Millisecond

// madeRun is a history whose outcome is known on paper. Even events go to "shops", odd ones to "partner".
type madeRun struct {
	history.Header
	gap time.Duration
	// answers gives the status of each of an event's attempts, a second apart.
	answers func(event int) []int
	refusal string // the sender's answer to event 1, if it declines it
	extra   []history.Record
	end     *history.End
}

func newRun(events int) *madeRun {
	const gap = 10 * ms
	loadEnds := time.Duration(events) * gap
	return &madeRun{
		Header: history.Header{
			Format: history.Format, Revision: history.Revision, Run: "r1", Scenario: "orders", Seed: 1, Target: "hookforge", SQS: "embedded", Version: "v1",
			Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600)), Host: history.Host{OS: "linux", Arch: "amd64", CPUs: 2},
			Rerun: "hookforge run orders.yaml", Planned: events, LoadEnds: loadEnds,
			Groups: []history.Group{{Name: "shops", Count: 1, Weight: 1}, {Name: "partner", Count: 1, Weight: 1}},
			Promises: history.Promises{
				MaxAttempts: 3, Permanent: []int{400}, Backoff: []time.Duration{900 * ms}, Timeout: time.Second, RetryWithin: 5 * time.Second,
			},
			Sees: history.Sees{ID: true, Dead: true},
		},
		gap: gap, answers: func(int) []int { return []int{200} },
		end: &history.End{At: loadEnds + 20*time.Second, Ending: history.Drained},
	}
}

// with changes the answers of some events.
func (r *madeRun) with(statuses []int, events ...int) *madeRun {
	others, chosen := r.answers, map[int]bool{}
	for _, event := range events {
		chosen[event] = true
	}
	r.answers = func(event int) []int {
		if chosen[event] {
			return statuses
		}
		return others(event)
	}
	return r
}

func (r *madeRun) killed(at time.Duration) *madeRun {
	r.ChaosSteps++
	step := history.Chaos{Subject: history.Service, Action: "kill", At: at, StepTraits: history.StepTraits{Interrupts: true}}
	recovered := step
	recovered.At, recovered.Recovered = at+200*ms, true
	r.extra = append(r.extra, history.Record{Chaos: &step}, history.Record{Chaos: &recovered})
	return r
}

var (
	retried = []int{503, 200}
	dead    = []int{500, 500, 500}
	dropped = []int{503}
)

// failing loses event 41 to a kill in an outage, dead-letters 7 and refuses 9.
func failing() *madeRun {
	r := newRun(200).with(dropped, 41).with(dead, 7).with([]int{400}, 9).with(retried, 43, 45).killed(600 * ms)
	r.Groups[1].Windows = []history.Window{{From: 400 * ms, To: 500 * ms, Label: "503"}}
	r.Expect = []string{"partner.exhausted == 0", "shops.delivered == 100%"}
	return r
}

func senderID(event int) string { return fmt.Sprintf("evt_%d", event) }

func (r *madeRun) play(add func(history.Record)) {
	layout := r.Layout()
	for event := range r.Planned {
		at, id := time.Duration(event)*r.gap, senderID(event)
		publish := history.Publish{Event: event, Scheduled: at, Sent: at, Answered: at + ms, Outcome: history.Accepted, Status: 202, ID: id}
		if event == 1 && r.refusal != "" {
			publish.Outcome, publish.Status, publish.Error = history.Declined, 400, r.refusal
		}
		add(history.Record{Publish: &publish})
		answers := r.answers(event)
		for n, status := range answers {
			arrived := at + time.Duration(2+event%7)*ms + time.Duration(n)*time.Second
			add(history.Record{Attempt: &history.Attempt{
				Event: event, Endpoint: layout.Route(event).FirstEndpoint, Arrived: arrived, Ended: arrived + ms, Status: status, ID: id,
			}})
		}
		if len(answers) == r.Promises.MaxAttempts && answers[len(answers)-1] >= 500 {
			add(history.Record{DeadLetter: &history.DeadLetter{At: at + 3*time.Second, EventID: id}})
		}
	}
	for _, record := range r.extra {
		add(record)
	}
	if r.end != nil {
		add(history.Record{End: r.end})
	}
}

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func (r *madeRun) judge(t testing.TB) *check.Judge {
	l := check.New(&r.Header)
	r.play(func(record history.Record) { must(t, l.Add(record)) })
	return l
}

func (r *madeRun) summary(t testing.TB) summary.Summary {
	l := r.judge(t)
	return summary.New(l.Result())
}

// record writes the history alone, to a new folder in suite.
func (r *madeRun) record(t testing.TB, suite string) string {
	dir, err := os.MkdirTemp(suite, "run")
	must(t, err)
	file, err := history.Create(filepath.Join(dir, history.FileName))
	must(t, err)
	must(t, file.Write(&history.Record{Header: &r.Header}))
	written := 0
	r.play(func(record history.Record) {
		must(t, file.Write(&record))
		if written++; written%100 == 0 && written < 1000 {
			must(t, file.Flush())
		}
	})
	must(t, file.Close())
	return dir
}

// save writes a run's folder as the harness does: from the judge that it has in memory.
func (r *madeRun) save(t testing.TB, suite string) summary.Summary {
	dir := r.record(t, suite)
	must(t, os.WriteFile(filepath.Join(dir, ScenarioFile), []byte("description: "+r.Description+"\n"), 0o644))
	l := r.judge(t)
	s, err := WriteRun(dir, l.Result())
	must(t, err)
	return s
}

func reportAgain(t testing.TB, path string) summary.Summary {
	file, err := FindHistory(path)
	must(t, err)
	j, err := check.Read(file)
	must(t, err)
	s, err := WriteRun(filepath.Dir(file), j.Result())
	must(t, err)
	return s
}

func content(t testing.TB, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// hostile is markup for HTML, Markdown and XML, a terminal's escape, and broken UTF-8.
const hostile = "</script><img src=x onerror=alert(1)><!-- ]]> |**b** [l](http://x.invalid) `c` \x1b[2J\x07\u202e\r\n# h \xff"

// hostileRun has that text wherever a user or a sender can put text.
func hostileRun() *madeRun {
	r := failing()
	r.Scenario, r.Description, r.Target, r.Rerun = "s"+hostile, hostile, hostile, hostile
	r.Labels, r.Groups[1].Name, r.Groups[1].Windows[0].Label = map[string]string{hostile: hostile}, hostile, hostile
	r.Expect, r.refusal = nil, hostile
	r.extra = append(r.extra, history.Record{Note: &history.Note{Text: hostile}})
	return r
}
