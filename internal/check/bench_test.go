package check_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
)

var deliveries = flag.Int("deliveries", 500_000, "the size of the benchmarks' history")

func steadyHeader(events, endpoints int) *history.Header {
	s := fullStyle()
	return &history.Header{
		Format: history.Format, Revision: history.Revision, Run: "run", Planned: events, LoadEnds: time.Duration(events) * 100 * time.Microsecond,
		Groups: []history.Group{{Name: "shops", Count: endpoints, Weight: endpoints}}, Promises: s.promises, Sees: s.sees,
	}
}

// steady makes the records of events that are delivered at once, at 10,000 a second.
type steady struct {
	endpoints int
	id        uuid.UUID
}

func (s *steady) records(event int) [2]history.Record {
	mixed := uint64(event+1) * 0x9e3779b97f4a7c15
	for i := range s.id {
		s.id[i] = byte(mixed * uint64(2*i+1) >> (8 * (i % 8)))
	}
	at, jitter, id := time.Duration(event)*100*time.Microsecond, time.Duration(mixed>>44), s.id.String()
	publish := history.Publish{Event: event, Scheduled: at, Sent: at + jitter/8, Answered: at + jitter, Outcome: history.Accepted, Status: 202, ID: id}
	attempt := history.Attempt{
		Event: event, Endpoint: event % s.endpoints, Arrived: at + 3*jitter, Ended: at + 3*jitter + jitter/64, Status: 200,
		ID: id, Signed: 1_700_000_000 + int64(at/sec),
	}
	return [2]history.Record{{Publish: &publish}, {Attempt: &attempt}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func playSteady(l *check.Judge, file *history.Writer) *check.Judge {
	s := steady{endpoints: l.Layout.Endpoints()}
	for event := range l.Header.Planned {
		records := s.records(event)
		for i := range records {
			must(0, l.Add(records[i]))
			if file != nil {
				must(0, file.Write(&records[i]))
			}
		}
	}
	return l
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkRecord writes and folds one publish and its attempt.
func BenchmarkRecord(b *testing.B) {
	file := must(history.Create(filepath.Join(b.TempDir(), history.FileName)))
	playSteady(check.New(steadyHeader(b.N, 10)), file)
	must(0, file.Close())
}

func BenchmarkReadAndJudge(b *testing.B) {
	path, header := filepath.Join(b.TempDir(), history.FileName), steadyHeader(*deliveries, 10)
	file := must(history.Create(path))
	must(0, file.Write(&history.Record{Header: header}))
	playSteady(check.New(header), file)
	must(0, file.Close())
	for b.Loop() {
		must(check.Read(path)).Result()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N**deliveries), "ns/delivery")
}

func BenchmarkJudge(b *testing.B) {
	plain, expecting := steadyHeader(*deliveries, 10), steadyHeader(*deliveries, 10)
	var troubles []history.Record
	for i := range 10_000 {
		at := plain.LoadEnds / 10_000 * time.Duration(i)
		troubles = append(troubles, history.Record{Stall: &history.Stall{From: at, To: at + time.Microsecond}},
			history.Record{Chaos: &history.Chaos{Step: i / 10, Subject: history.Service, Action: "kill", At: at, Recovered: true}})
	}
	for i := range time.Duration(100) {
		expecting.Expect = append(expecting.Expect, fmt.Sprintf("latency.p99 < 1s scheduled %v..%v", i*plain.LoadEnds/100, (i+1)*plain.LoadEnds/100))
	}
	for name, run := range map[string]struct {
		header  *history.Header
		records []history.Record
	}{"plain": {plain, nil}, "10000 stalls, 1000 chaos steps": {plain, troubles}, "100 scheduled expectations": {expecting, nil}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				playSteady(fold(b, run.header, run.records), nil).Result()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N**deliveries), "ns/delivery")
		})
	}
}

// BenchmarkPoll is what a run asks of its ledger many times a second, with 100,000 endpoints.
func BenchmarkPoll(b *testing.B) {
	l := playSteady(check.New(steadyHeader(100_000, 100_000)), nil)
	for b.Loop() {
		l.Live()
		l.Settled()
		l.AllSilent(time.Hour)
	}
}

// Not parallel, since it weighs the whole heap.
func TestE2EVolumeMemoryDoesNotGrowWithTheRun(t *testing.T) {
	weigh := func(events int) float64 {
		before := heapInUse()
		j := playSteady(check.New(steadyHeader(events, 10)), nil)
		held := heapInUse() - before
		if delivered := j.Result().All.Delivered; delivered != events {
			t.Errorf("%d of %d were delivered", delivered, events)
		}
		return held / 1e6
	}
	short, long := weigh(200_000), weigh(2_000_000)
	t.Logf("the judge holds %.1f MB after 200,000 deliveries, and %.1f MB after 2 million", short, long)
	if long > 1.25*short || short > 50 {
		t.Error("the judge has grown")
	}
}
