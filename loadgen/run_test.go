package loadgen

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

type publisherFunc func(context.Context, Event) Answer

func (f publisherFunc) Publish(ctx context.Context, e Event) Answer { return f(ctx, e) }

// answerAfter is a sender that takes as long as delay says.
func answerAfter(delay func(event int) time.Duration) publisherFunc {
	return func(ctx context.Context, e Event) Answer {
		select {
		case <-time.After(delay(e.Number)):
			return Answer{Outcome: Accepted, Status: 202}
		case <-ctx.Done():
			return Answer{Outcome: Unknown}
		}
	}
}

func always(d time.Duration) publisherFunc {
	return answerAfter(func(int) time.Duration { return d })
}

func configOf(t testing.TB, phases string, publisher Publisher) Config {
	layout := NewLayout(twoGroups)
	return Config{
		Schedule: scheduleOf(t, phases), Payloads: must(NewPayloads(PayloadConfig{Run: "r", Layout: layout}))(t),
		Layout: layout, Clock: &Clock{}, Publisher: publisher, Sink: func(Record) {},
	}
}

// publishes runs a load, checks that the first so many events each have one record, and returns those.
func publishes(ctx context.Context, t *testing.T, c Config) (all []Publish) {
	t.Helper()
	var lock sync.Mutex
	inner := c.Sink
	c.Sink = func(r Record) {
		inner(r)
		lock.Lock()
		defer lock.Unlock()
		all = append(all, *r.Publish)
	}
	if sent := Run(ctx, c); sent != len(all) {
		t.Fatalf("%d events were sent and %d recorded", sent, len(all))
	}
	slices.SortFunc(all, func(a, b Publish) int { return a.Event - b.Event })
	times := timesOf(c.Schedule)
	for event, p := range all {
		if p.Event != event || p.Scheduled != times[event] || p.Sent < p.Scheduled || p.Answered < p.Sent {
			t.Fatalf("event %d, due at %v, has the record %+v", event, times[event], p)
		}
	}
	return all
}

func TestEveryEventIsPublishedOnce(t *testing.T) {
	var c Config
	c = configOf(t, "{rate: 20000/s, for: 200ms}, {pause: 5ms}, {burst: 3000}", publisherFunc(func(_ context.Context, e Event) Answer {
		if e.Topic != c.Layout.Route(e.Number).Index || string(e.Payload) != string(c.Payloads.Append(nil, e.Number)) {
			t.Errorf("event %d has topic %d and payload %s", e.Number, e.Topic, e.Payload)
		}
		return Answer{Outcome: Declined, Status: 429, ID: strconv.Itoa(e.Number), Error: "slow down"}
	}))
	all := publishes(t.Context(), t, c)
	if len(all) != 7000 {
		t.Fatalf("%d events", len(all))
	}
	for _, p := range all {
		if p.Outcome != Declined || p.Status != 429 || p.ID != strconv.Itoa(p.Event) || p.Error != "slow down" {
			t.Fatalf("%+v", p)
		}
	}
}

func TestEventsGoOnTimeHoweverSlowTheAnswers(t *testing.T) {
	for rate, allowed := range map[string]time.Duration{"100/s": 0, "2500/s": 0, "20000/s": wakeInterval} {
		synctest.Test(t, func(t *testing.T) {
			c := configOf(t, "{rate: "+rate+", for: 200ms}, {pause: 1h}", always(20*ms))
			for _, p := range publishes(t.Context(), t, c) {
				if p.Sent-p.Scheduled > allowed || p.Answered-p.Sent != 20*ms || p.Queued {
					t.Fatalf("at %s: %+v", rate, p)
				}
			}
			if c.Clock.Now() != c.Schedule.Duration() {
				t.Errorf("the load ended at %v", c.Clock.Now())
			}
		})
	}
}

func TestAStalledSenderQueuesEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Config
		c = configOf(t, "{rate: 100/s, for: 4s}", answerAfter(func(int) time.Duration {
			if now := c.Clock.Now(); now >= time.Second && now < 3*time.Second {
				return 3*time.Second - now
			}
			return 4 * ms
		}))
		c.Workers = 2
		all := publishes(t.Context(), t, c)
		for _, p := range all {
			if p.Queued != (p.Sent > p.Scheduled) {
				t.Fatalf("%+v", p)
			}
		}
		// Event 310 was due after the stall, and is held up only by the backlog.
		if len(all) != 400 || all[101].Queued || all[102].Sent != 3*time.Second || !all[310].Queued || all[399].Queued {
			t.Errorf("%d events: %+v", len(all), []Publish{all[101], all[102], all[310], all[399]})
		}
	})
}

// The harness stalls, and the events that it then owes fill the workers of a sender that could keep up.
func TestOwnLatenessIsNotQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := configOf(t, "{rate: 100/s, for: 6s}", always(10*ms))
		c.Workers = 2
		c.Sink = func(Record) {
			if now := c.Clock.Now(); now >= time.Second && now < 3*time.Second {
				time.Sleep(3*time.Second - now)
			}
		}
		all := publishes(t.Context(), t, c)
		if late := all[110].Sent - all[110].Scheduled; late < time.Second {
			t.Fatalf("the stall made an event only %v late", late)
		}
		if i := slices.IndexFunc(all, func(p Publish) bool { return p.Queued }); i >= 0 {
			t.Errorf("%+v", all[i])
		}
	})
}

func TestWorkersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, p := range publishes(t.Context(), t, configOf(t, "{burst: 1500}", always(time.Second))) {
			if wave := time.Duration(p.Event / DefaultWorkers); p.Sent != wave*time.Second || p.Queued != (wave > 0) {
				t.Fatalf("%+v", p)
			}
		}
	})
}

func TestStopping(t *testing.T) {
	for name, c := range map[string]struct {
		phases  string
		abort   bool
		sent    int
		outcome Outcome
		ends    time.Duration
	}{
		"in a pause":           {"{burst: 2}, {pause: 1h}, {burst: 1}", false, 2, Accepted, time.Minute},
		"waiting for a worker": {"{burst: 1000}", false, DefaultWorkers, Accepted, time.Minute},
		"aborted":              {"{burst: 1000}", true, DefaultWorkers, Unknown, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			config := configOf(t, c.phases, always(time.Minute))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if c.abort {
				config.Abort, ctx = ctx.Done(), t.Context()
			}
			all := publishes(ctx, t, config)
			other := func(p Publish) bool { return p.Outcome != c.outcome }
			if len(all) != c.sent || slices.ContainsFunc(all, other) || config.Clock.Now() != c.ends {
				t.Errorf("%s: %d events by %v, the first %+v", name, len(all), config.Clock.Now(), all[0])
			}
		})
	}
}

var instantly = publisherFunc(func(context.Context, Event) Answer { return Answer{Outcome: Accepted} })

func BenchmarkRun(b *testing.B) {
	c := configOf(b, "{burst: "+strconv.Itoa(b.N)+"}", instantly)
	b.ReportAllocs()
	b.ResetTimer()
	Run(b.Context(), c)
}

// BenchmarkLag reports how late events are sent, over two seconds at each rate.
func BenchmarkLag(b *testing.B) {
	for _, rate := range []string{"97", "1000", "20000"} {
		b.Run(rate, func(b *testing.B) {
			c := configOf(b, "{rate: "+rate+"/s, for: 2s}", instantly)
			lags, count := make([]time.Duration, c.Schedule.Count()), atomic.Int64{}
			c.Sink = func(r Record) { lags[count.Add(1)-1] = r.Publish.Sent - r.Publish.Scheduled }
			Run(b.Context(), c)
			slices.Sort(lags)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(lags[len(lags)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(lags[len(lags)*99/100].Microseconds()), "p99-µs")
		})
	}
}

// shop is an API on a real server. Its request for event 7 cannot be sent.
type shop struct {
	http.RoundTripper
	url string
}

func (s shop) Aim(e Event, request *vegeta.Target) (id string) {
	*request = vegeta.Target{Method: "PUT", URL: s.url + "/" + strconv.Itoa(e.Number), Header: http.Header{"X-Topic": {strconv.Itoa(e.Topic)}}, Body: slices.Clone(e.Payload)}
	if e.Number == 7 {
		request.URL += "%zz"
	}
	return "chosen"
}

func (shop) Read(result *vegeta.Result, failure error) Answer {
	if failure != nil {
		return Answer{Outcome: Unknown, Error: failure.Error()}
	}
	return Answer{Outcome: Accepted, Status: int(result.Code), ID: string(result.Body)}
}

func TestVegetaCarriesEachRequestAndItsRecordIsOfThatResult(t *testing.T) {
	c := configOf(t, "{burst: 600}", nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		event, _ := strconv.Atoi(r.RequestURI[1:])
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPut || r.Header.Get("X-Topic") != strconv.Itoa(c.Layout.Route(event).Index) ||
			r.Header.Get("X-Vegeta-Seq") != "" || string(body) != string(c.Payloads.Append(nil, event)) {
			t.Errorf("%s %s came with %v and %s", r.Method, r.RequestURI, r.Header, body)
		}
		w.Header().Set("Location", "/0")
		w.WriteHeader([]int{202, 307, 503}[event%3])
		fmt.Fprint(w, "evt", event)
	}))
	defer server.Close()
	c.API, c.Workers = shop{server.Client().Transport, server.URL}, 16
	for event, p := range publishes(t.Context(), t, c) {
		if event == 7 {
			if p.Outcome != Unknown || p.ID != "chosen" || !strings.Contains(p.Error, "invalid URL escape") {
				t.Errorf("a URL that does not parse gave %+v", p)
			}
		} else if p.Status != []int{202, 307, 503}[event%3] || p.ID != fmt.Sprint("evt", event) {
			t.Fatalf("%+v", p)
		}
	}
}
