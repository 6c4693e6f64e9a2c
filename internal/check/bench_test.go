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
	"github.com/hookforge/hookforge/internal/ledger"
)

var deliveries = flag.Int("deliveries", 500_000, "the size of the benchmarks' history")

func steadyHeader(events, endpoints int) *history.Header {
	s := fullStyle()
	return &history.Header{
		Format: history.Format, Run: "run", Planned: events, LoadEnds: time.Duration(events) * 100 * time.Microsecond,
		Groups: []history.Group{{Name: "shops", Count: endpoints, Weight: endpoints}}, Promises: s.promises, Sees: s.sees,
	}
}

// steady makes the records of events that are delivered at once, at 10,000 a second.
type steady struct {
	endpoints int
	id        uuid.UUID
	publish   history.Publish
	attempt   history.Attempt
}

func (s *steady) records(event int) [2]history.Record {
	mixed := uint64(event+1) * 0x9e3779b97f4a7c15
	for i := range s.id {
		s.id[i] = byte(mixed * uint64(2*i+1) >> (8 * (i % 8)))
	}
	at, jitter, id := time.Duration(event)*100*time.Microsecond, time.Duration(mixed>>44), s.id.String()
	s.publish = history.Publish{Event: event, Scheduled: at, Sent: at + jitter/8, Answered: at + jitter, Outcome: history.Accepted, Status: 202, ID: id}
	s.attempt = history.Attempt{
		Event: event, Endpoint: event % s.endpoints, Arrived: at + 3*jitter, Ended: at + 3*jitter + jitter/64, Status: 200,
		ID: id, Signed: 1_700_000_000 + int64(at/sec),
	}
	return [2]history.Record{{Publish: &s.publish}, {Attempt: &s.attempt}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func steadyLedger(header *history.Header, file *history.Writer) *ledger.Ledger {
	l, s := ledger.New(header), steady{endpoints: header.Layout().Endpoints()}
	for event := range header.Planned {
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
	steadyLedger(steadyHeader(b.N, 10), file)
	must(0, file.Close())
}

func BenchmarkReadAndJudge(b *testing.B) {
	path, header := filepath.Join(b.TempDir(), history.FileName), steadyHeader(*deliveries, 10)
	file := must(history.Create(path))
	must(0, file.Write(&history.Record{Header: header}))
	steadyLedger(header, file)
	must(0, file.Close())
	for b.Loop() {
		check.Judge(must(ledger.Read(path)))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N**deliveries), "ns/delivery")
}

func BenchmarkJudge(b *testing.B) {
	for name, burden := range map[string]func(*ledger.Ledger){
		"plain": func(*ledger.Ledger) {},
		"10000 stalls, 1000 chaos steps": func(l *ledger.Ledger) {
			for i := range 10_000 {
				at := l.Header.LoadEnds / 10_000 * time.Duration(i)
				must(0, l.Add(history.Record{Stall: &history.Stall{From: at, To: at + time.Microsecond}}))
				must(0, l.Add(history.Record{Chaos: &history.Chaos{Step: i / 10, Subject: history.Service, Action: history.Kill, At: at, Recovered: true}}))
			}
		},
		"100 scheduled expectations": func(l *ledger.Ledger) {
			for i := range time.Duration(100) {
				step := l.Header.LoadEnds / 100
				l.Header.Expect = append(l.Header.Expect, fmt.Sprintf("latency.p99 < 1s scheduled %v..%v", i*step, (i+1)*step))
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			l := steadyLedger(steadyHeader(*deliveries, 10), nil)
			burden(l)
			for b.Loop() {
				check.Judge(l)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N**deliveries), "ns/delivery")
		})
	}
}

// BenchmarkPoll is what a run asks of its ledger many times a second, with 100,000 endpoints.
func BenchmarkPoll(b *testing.B) {
	l := steadyLedger(steadyHeader(100_000, 100_000), nil)
	for b.Loop() {
		l.Live()
		l.Settled()
		l.AllSilent(time.Hour)
	}
}

// Not parallel, since it weighs the whole heap.
func TestMemoryPerDelivery(t *testing.T) {
	const events = 300_000
	before := heapInUse()
	l := steadyLedger(steadyHeader(events, 10), nil)
	plain := (heapInUse() - before) / events
	must(0, l.Add(history.Record{DeadLetter: &history.DeadLetter{EventID: "some other run's"}}))
	indexed := (heapInUse() - before) / events

	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	check.Judge(l)
	runtime.ReadMemStats(&end)
	judging := float64(end.TotalAlloc-start.TotalAlloc) / events

	t.Logf("bytes a delivery: %.1f; %.1f with the index of IDs; judging allocates %.1f more", plain, indexed, judging)
	if plain > 80 || indexed > 88 || judging > 16 {
		t.Error("the ledger has grown")
	}
}
