package ledger_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func chaos(step int, action string, at int, recovered bool) history.Record {
	return history.Record{Chaos: &history.Chaos{Step: step, Subject: history.Service, Action: action, At: ms(at), Recovered: recovered}}
}

func stall(from, to int) history.Record {
	return history.Record{Stall: &history.Stall{From: ms(from), To: ms(to)}}
}

func TestSilenceRunsFromTheLatestSignOfLife(t *testing.T) {
	asksToWait := attempt(0, 0, 99, 429)
	asksToWait.Attempt.RetryAfter = 2 * time.Second
	for name, c := range map[string]struct {
		records []history.Record
		shut    []history.Window
		silent  int
	}{
		"its publish":          {silent: 1003},
		"a later publish":      {records: []history.Record{publish(2, 497, history.Accepted)}, silent: 1500},
		"not a declined one":   {records: []history.Record{publish(2, 497, history.Declined)}, silent: 1003},
		"an attempt":           {records: []history.Record{attempt(0, 0, 99, 500)}, silent: 1100},
		"a Retry-After's end":  {records: []history.Record{asksToWait}, silent: 3100},
		"recovery from chaos":  {records: []history.Record{chaos(0, "stop", 10, false), chaos(0, "stop", 700, true)}, silent: 1700},
		"the port's opening":   {shut: []history.Window{{From: ms(500), To: ms(900), Shut: true}}, silent: 1900},
		"without stalled time": {records: []history.Record{stall(100, 400)}, silent: 1303},
	} {
		header := mixedHeader()
		header.Groups[0].Windows = c.shut
		for at, want := range map[int]ledger.State{c.silent - 1: ledger.Pending, c.silent: ledger.Lost} {
			l := fold(t, header, append(c.records, publish(0, 0, history.Accepted), end(at))...)
			equal(t, name, l.Find(0).Deliveries[0].State, want)
			equal(t, name+": all silent", l.AllSilent(ms(at)) == evidence.Yes, want == ledger.Lost)
		}
	}

	busyElsewhere := fold(t, mixedHeader(), publish(0, 0, history.Accepted), attempt(1, 1, 1500, 500), end(2000))
	equal(t, "busy elsewhere", busyElsewhere.Find(0).Deliveries[0].State, ledger.Pending)
	neverBack := fold(t, mixedHeader(), publish(0, 0, history.Accepted), chaos(0, "kill", 10, false), end(9000))
	equal(t, "never recovered", neverBack.Find(0).Deliveries[0].State, ledger.Pending)
}

func TestSettledWaitsForBothSignsOfExhaustion(t *testing.T) {
	l := fold(t, mixedHeader())
	for _, step := range []struct {
		record  history.Record
		settled bool
	}{
		{publish(0, 0, history.Accepted), false}, {attempt(0, 0, 10, 500), false},
		{letter(0, "a", 20), false}, // early: the sender may take it up again
		{attempt(0, 0, 30, 500), false}, {letter(0, "a", 40), true},
	} {
		equal(t, "error", l.Add(step.record), nil)
		equal(t, "settled", l.Settled(), step.settled)
	}
}

func TestA410RejectsAllThatIsOwedToItsEndpoint(t *testing.T) {
	header := mixedHeader()
	header.Promises.GoneDisables = true
	l := fold(t, header, publish(1, 100, history.Accepted), attempt(1, 1, 110, 200), attempt(1, 2, 110, 500),
		publish(3, 300, history.Accepted), attempt(3, 2, 310, 410), publish(5, 500, history.Accepted), attempt(5, 1, 510, 200), end(5000))
	equal(t, "counts", measure(l, whole).Counts, ledger.Counts{Planned: 8, Accepted: 3, Unsent: 5, Deliveries: 6, Delivered: 2, Rejected: 3, Lost: 1, DLQ: new(0), Attempts: 4})
	equal(t, "live", l.Live(), ledger.Counts{Planned: 8, Accepted: 3, Unsent: 5, Deliveries: 6, Delivered: 2, Rejected: 3, Pending: 1, DLQ: new(0), Attempts: 4})
	equal(t, "settled at", l.Find(1).Deliveries[1].Settled, ms(311))
}

func TestDeadLettersFindTheirDeliveries(t *testing.T) {
	underOwnID := attempt(2, 0, 210, 500)
	underOwnID.Attempt.ID = "e99"
	l := fold(t, mixedHeader(),
		letter(0, "", 50), publish(0, 0, history.Accepted), // before its ID is known
		publish(2, 200, history.Accepted), underOwnID, letter(99, "a", 250),
		history.Record{DeadLetter: &history.DeadLetter{At: ms(450), Event: new(4)}},
		// The letter names no endpoint, and comes before the record of the attempt that it followed.
		publish(1, 100, history.Accepted), attempt(1, 1, 110, 500), attempt(1, 2, 110, 500), letter(1, "", 150), attempt(1, 2, 140, 500),
		letter(77, "a", 900))
	var got [][]time.Duration
	for _, e := range l.Open() {
		for _, d := range e.Deliveries {
			got = append(got, d.Letters)
		}
	}
	equal(t, "letters", got, [][]time.Duration{{ms(50)}, nil, {ms(150)}, {ms(250)}, {ms(450)}})
	equal(t, "unjoined", l.UnjoinedLetters(), true)
}

func TestAShutPortHidesOnlyWhatTheScheduleAllows(t *testing.T) {
	header := mixedHeader()
	header.Promises.Backoff = []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}
	// A second of grace follows each window.
	for to, want := range map[int]int{50: 1, 1500: 2, 2500: 3, 6500: 4, 10_500: 5} {
		header.Groups[0].Windows = []history.Window{{To: ms(to), Shut: true}}
		l := fold(t, header, publish(0, 100, history.Accepted), publish(2, 20_000, history.Accepted), end(60_000))
		for event, want := range map[int]int{0: want, 2: 0} {
			d, reading := &l.Find(event).Deliveries[0], &evidence.Reading{}
			l.Read(reading, evidence.Any, d)
			equal(t, "unseen", l.Unseen(d, reading), want)
		}
	}
}

func TestAddRefusesWhatNoRunRecords(t *testing.T) {
	for want, record := range map[string]history.Record{
		"event 8 is not among the 8 planned":  publish(8, 0, history.Accepted),
		"event 0 is published twice":          publish(0, 0, history.Accepted),
		`"maybe" is not an outcome`:           publish(1, 0, "maybe"),
		"endpoint 3 is not among the run's 3": attempt(0, 3, 0, 200),
		"event 0 was not for endpoint 1":      {Status: &history.Status{Endpoint: 1}},
		"before it begins":                    stall(2, 1),
		"lies outside any run":                {End: &history.End{At: math.MaxInt64}},
		"of no known kind":                    {},
	} {
		if err := fold(t, mixedHeader(), publish(0, 0, history.Accepted)).Add(record); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
