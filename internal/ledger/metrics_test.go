package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/internal/units"
)

func ms(n int) time.Duration { return time.Duration(n) * time.Millisecond }

// publish is sent 1 ms late, and answered 2 ms after that.
func publish(event, at int, outcome history.Outcome) history.Record {
	return history.Record{Publish: &history.Publish{
		Event: event, Scheduled: ms(at), Sent: ms(at + 1), Answered: ms(at + 3), Outcome: outcome, ID: fmt.Sprint("e", event),
	}}
}

// attempt takes 1 ms.
func attempt(event, endpoint, at, status int) history.Record {
	return history.Record{Attempt: &history.Attempt{Event: event, Endpoint: endpoint, Arrived: ms(at), Ended: ms(at + 1), Status: status}}
}

func letter(event int, endpoint string, at int) history.Record {
	return history.Record{DeadLetter: &history.DeadLetter{At: ms(at), EventID: fmt.Sprint("e", event), EndpointID: endpoint}}
}

func end(at int) history.Record {
	return history.Record{End: &history.End{At: ms(at), Ending: history.Drained}}
}

func fold(t *testing.T, header *history.Header, records ...history.Record) *ledger.Ledger {
	t.Helper()
	l := ledger.New(header, nil)
	for _, r := range records {
		if err := l.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

// sum adds a ledger's events up in two halves, and merges those.
func sum(l *ledger.Ledger, parts ...totals.Part) *totals.Totals {
	halves := []*totals.Totals{totals.New(l, parts...), totals.New(l, parts...)}
	for i, e := range l.Open() {
		halves[i%2].Add(e, totals.Margin{})
	}
	halves[0].Merge(halves[1])
	return halves[0]
}

var whole = totals.Part{Group: totals.AllGroups}

func measure(l *ledger.Ledger, part totals.Part) totals.Metrics { return sum(l, part).Of(part) }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// spread is the percentiles of fewer than ten samples, of which only the median differs from the largest.
func spread(median, most totals.Seconds) *totals.Percentiles {
	return &totals.Percentiles{P50: median, P90: most, P99: most, P999: most, Max: most}
}

// Even events go to endpoint 0, odd ones to both 1 and 2. One is due every 100 ms.
func mixedHeader() *history.Header {
	return &history.Header{
		Planned: 8, LoadEnds: ms(800), EndpointIDs: []string{"a", "b", "c"},
		Groups: []history.Group{
			{Name: "single", Count: 1, Weight: 1},
			{Name: "fan", Count: 2, Fanout: true, Weight: 1, Windows: []history.Window{{From: ms(100), To: ms(250)}}},
		},
		Promises: history.Promises{MaxAttempts: 2, Permanent: []int{400, 410}, RetryWithin: time.Second},
		Sees:     history.Sees{Dead: true},
	}
}

func mixedRecords() []history.Record {
	return []history.Record{
		publish(0, 0, history.Accepted), attempt(0, 0, 10, 200),
		publish(1, 100, history.Accepted), attempt(1, 1, 120, 500), attempt(1, 1, 400, 200),
		attempt(1, 2, 130, 500), attempt(1, 2, 410, 500), letter(1, "c", 600),
		publish(2, 200, history.Declined),
		publish(3, 300, history.Accepted), attempt(3, 1, 340, 400), attempt(3, 2, 350, 200), attempt(3, 2, 900, 200),
		attempt(4, 0, 460, 200), publish(4, 400, history.Unknown),
		publish(5, 500, history.Unknown),
		publish(6, 600, history.Accepted), attempt(6, 0, 1000, 200),
		publish(7, 700, history.Declined),
		{End: &history.End{At: ms(5000), Connections: []int{1, 4}, Concurrency: []int{3, 2}, SQSRequests: new(9), MaxInFlight: new(5), Strays: 2}},
	}
}

func TestEveryMetricOfAMixedRun(t *testing.T) {
	l := fold(t, mixedHeader(), mixedRecords()...)
	equal(t, "all", measure(l, whole), totals.Metrics{
		Counts:       ledger.Counts{Planned: 8, Accepted: 4, Declined: 2, Unknown: 2, Deliveries: 7, Delivered: 5, Rejected: 1, Exhausted: 1, DLQ: new(1), Attempts: 10},
		Redeliveries: 3, Duplicates: 1, MaxAttempts: 2, Requests: 10, ByAttempts: []int{0, 4, 3},
		Latency:      spread(0.06, 0.4), // 10, 50, 60, 300, 400
		FirstAttempt: spread(0.04, 0.4), // 10, 20, 30, 40, 50, 60, 400
		Accept:       spread(0.003, 0.003), Lag: spread(0.001, 0.001), DLQLatency: spread(0.5, 0.5),
		DrainTime:    new(totals.Seconds(0.201)), // event 6 ends at 1001, the load at 800
		RecoveryTime: new(totals.Seconds(0.35)),  // event 1 is dead at 600, the window ends at 250
		Throughput:   new(5.0),                   // the fifth arrives at 1000
		MaxBacklog:   4,                          // events 1 and 3, from 301 to 341
		Connections:  new(5), MaxConcurrency: new(3), SQSRequests: new(9), MaxInFlight: new(5), Strays: 2,
	})
	equal(t, "fan", measure(l, totals.Part{Group: 1}), totals.Metrics{
		Counts:       ledger.Counts{Planned: 4, Accepted: 2, Declined: 1, Unknown: 1, Deliveries: 4, Delivered: 2, Rejected: 1, Exhausted: 1, DLQ: new(1), Attempts: 7},
		Redeliveries: 3, Duplicates: 1, MaxAttempts: 2, Requests: 7, ByAttempts: []int{0, 1, 3},
		Latency: spread(0.05, 0.3), FirstAttempt: spread(0.03, 0.05),
		Accept: spread(0.003, 0.003), Lag: spread(0.001, 0.001), DLQLatency: spread(0.5, 0.5),
		DrainTime: new(totals.Seconds(0)), RecoveryTime: new(totals.Seconds(0.35)), Throughput: new(2.5), MaxBacklog: 4,
		Connections: new(4), MaxConcurrency: new(2),
	})
}

func TestWarmupLeavesOutTimesButNotCounts(t *testing.T) {
	header := mixedHeader()
	header.Warmup = ms(200)
	m := measure(fold(t, header, mixedRecords()...), whole)
	equal(t, "delivered", m.Delivered, 5)
	equal(t, "latency", m.Latency, spread(0.06, 0.4)) // 50, 60, 400
	equal(t, "first attempt", m.FirstAttempt, spread(0.05, 0.4))
	equal(t, "dlq latency", m.DLQLatency, nil)
	equal(t, "throughput", *m.Throughput, 3.75) // three from 200 to 1000
}

func TestAScheduledRangeHoldsItsStartButNotItsEnd(t *testing.T) {
	l := fold(t, mixedHeader(), mixedRecords()...)
	m := measure(l, totals.Part{Group: totals.AllGroups, Scheduled: units.TimeRange{From: ms(300), To: ms(600)}})
	equal(t, "counts", m.Counts, ledger.Counts{Planned: 3, Accepted: 1, Unknown: 2, Deliveries: 3, Delivered: 2, Rejected: 1, DLQ: new(0), Attempts: 4})
	equal(t, "latency", m.Latency, spread(0.05, 0.06))
	equal(t, "throughput", *m.Throughput, 6.667)
	equal(t, "connections", m.Connections, nil)
	equal(t, "one group", measure(l, totals.Part{Group: 1, Scheduled: units.TimeRange{From: ms(300), To: ms(600)}}).Planned, 2)
}

func TestFromSendLeavesOutOnlyTheHarnessOwnDelays(t *testing.T) {
	late, queued := publish(0, 0, history.Accepted), publish(2, 200, history.Accepted)
	late.Publish.Sent, queued.Publish.Sent, queued.Publish.Queued = ms(90), ms(290), true
	l := fold(t, mixedHeader(), late, attempt(0, 0, 150, 200), queued, attempt(2, 0, 350, 200),
		history.Record{Stall: &history.Stall{From: ms(100), To: ms(140)}})
	equal(t, "as it was", measure(l, whole).Latency, spread(0.15, 0.15))
	equal(t, "from the send", measure(l, totals.Part{Group: totals.AllGroups, SendersShare: true}).Latency, spread(0.02, 0.15))
}

func TestAForecastIsScaledUp(t *testing.T) {
	header := mixedHeader()
	header.Forecast = &history.Forecast{Scale: 2.5}
	m := measure(fold(t, header, mixedRecords()...), whole)
	equal(t, "counts", m.Counts, ledger.Counts{Planned: 20, Accepted: 10, Declined: 5, Unknown: 5, Deliveries: 19, Delivered: 13, Rejected: 3, Exhausted: 3, DLQ: new(3), Attempts: 25})
	equal(t, "others", []float64{*m.Throughput, float64(m.MaxBacklog), float64(m.MaxAttempts), float64(m.Latency.Max)}, []float64{12.5, 10, 2, 0.4})

	header.Groups = header.Groups[:1]
	one := fold(t, header, publish(0, 0, history.Accepted), letter(0, "a", 5))
	equal(t, "a sole group", measure(one, totals.Part{}), measure(one, whole))
}

func TestTimesThatNeverCameAreAbsent(t *testing.T) {
	m := measure(fold(t, mixedHeader(), publish(0, 0, history.Accepted), end(5000)), whole)
	equal(t, "counts", m.Counts, ledger.Counts{Planned: 8, Accepted: 1, Unsent: 7, Deliveries: 1, Lost: 1, DLQ: new(0)})
	if m.Latency != nil || m.FirstAttempt != nil || m.DrainTime != nil || m.RecoveryTime != nil {
		t.Errorf("got %+v", m)
	}
}

func TestSeries(t *testing.T) {
	s := sum(fold(t, mixedHeader(), mixedRecords()...)).Series()
	equal(t, "step", s.Step, 0.1)
	for what, line := range map[string][2][]float64{
		"offered":   {s.Offered, {10, 10, 10, 10, 10, 10, 10, 10, 0, 0, 0}},
		"accepted":  {s.Accepted, {10, 10, 0, 10, 0, 0, 10, 0, 0, 0, 0}},
		"delivered": {s.Delivered, {10, 0, 0, 10, 20, 0, 0, 0, 0, 0, 10}},
		"retries":   {s.Retries, {0, 0, 0, 0, 20, 0, 0, 0, 0, 10, 0}},
		"5xx":       {s.Answers["5xx"], {0, 20, 0, 0, 10, 0, 0, 0, 0, 0, 0}},
		"dlq":       {s.DLQ, {0, 0, 0, 0, 0, 0, 10, 0, 0, 0, 0}},
		"backlog":   {s.Backlog, {0, 2, 2, 2, 1, 1, 1, 1, 1, 1, 0}},
	} {
		equal(t, what, line[0][:11], line[1])
	}
	equal(t, "latency", s.Latency[:3], []*totals.Percentiles{spread(0.01, 0.01), spread(0.3, 0.3), nil})
}
