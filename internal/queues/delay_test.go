package queues

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

const ms = time.Millisecond

type span struct{ from, to time.Duration }

type timedCall struct {
	at, takes       time.Duration
	operation, body string
}

// slowSpans makes calls in virtual time, on an embedded queue that first takes as long as each says.
func slowSpans(t *testing.T, like sqsserver.Like, injected time.Duration, calls ...timedCall) (spans []span) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		start, server := time.Now(), sqsserver.New(sqsserver.Options{Like: like})
		set := &Set{gate: &gate{mainQueue: "q", polls: map[*call]context.CancelFunc{}}}
		set.gate.behind = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(must(time.ParseDuration(r.Header.Get("Takes")))(t))
			server.ServeHTTP(w, r)
		})
		set.gate.stopwatch.roundTrip, set.gate.stopwatch.onSlow = like.RoundTrip(), func(began, ended time.Time) {
			mu.Lock()
			defer mu.Unlock()
			spans = append(spans, span{began.Sub(start), ended.Sub(start)})
		}
		if injected > 0 {
			must(set.Inject("slow", Params{Delay: injected}))(t)
		}
		for _, c := range calls {
			time.AfterFunc(c.at, func() {
				r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"QueueUrl":"/q"`+c.body+"}"))
				r.Header = http.Header{"X-Amz-Target": {"AmazonSQS." + c.operation}, "Takes": {c.takes.String()}}
				set.gate.ServeHTTP(httptest.NewRecorder(), r)
			})
		}
		time.Sleep(time.Minute)
		synctest.Wait()
	})
	return spans
}

func TestWhichCallsAreSlow(t *testing.T) {
	send := func(at, takes time.Duration) timedCall { return timedCall{at, takes, "SendMessage", ""} }
	poll := func(body string) timedCall { return timedCall{time.Second, 80 * ms, receiveOperation, body} }
	setWait := timedCall{0, 0, "SetQueueAttributes", `,"Attributes":{"ReceiveMessageWaitTimeSeconds":"5"}`}
	for name, c := range map[string]struct {
		like     sqsserver.Like
		injected time.Duration
		calls    []timedCall
		want     []span
	}{
		"over 50 ms":      {calls: []timedCall{send(0, 50*ms), send(100*ms, 51*ms)}, want: []span{{100 * ms, 151 * ms}}},
		"merged":          {calls: []timedCall{send(20*ms, 60*ms), send(0, 100*ms), send(200*ms, 60*ms)}, want: []span{{0, 100 * ms}, {200 * ms, 260 * ms}}},
		"injected":        {injected: time.Second, calls: []timedCall{send(0, 0), send(0, 60*ms)}, want: []span{{1000 * ms, 1060 * ms}}},
		"like aws":        {like: sqsserver.AWS, calls: []timedCall{send(0, 45*ms), send(200*ms, 60*ms)}, want: []span{{220 * ms, 280 * ms}}},
		"long poll":       {calls: []timedCall{poll(`,"WaitTimeSeconds":1`)}},
		"default wait":    {calls: []timedCall{setWait, poll("")}},
		"short poll":      {calls: []timedCall{setWait, poll(`,"WaitTimeSeconds":0`)}, want: []span{{1000 * ms, 1080 * ms}}},
		"no default wait": {calls: []timedCall{poll("")}, want: []span{{1000 * ms, 1080 * ms}}},
	} {
		if got := slowSpans(t, c.like, c.injected, c.calls...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestASlowEmulatorIsReported(t *testing.T) {
	_, url := emulator(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(sqsserver.Operation(r), "SendMessage") {
			time.Sleep(2 * slowCall)
		}
		return false
	})
	var longest atomic.Int64
	r := newRun(t, openURL(t, url), Spec{MaxReceives: 1, OnSlow: func(began, ended time.Time) { longest.Store(int64(ended.Sub(began))) }})
	succeed(t, r.jobs.Send(t.Context(), numbered(1)))
	eventually(t, "a report", func() bool { return longest.Load() >= int64(2*slowCall) })
}
