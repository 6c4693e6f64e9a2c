package service

import (
	"flag"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"

	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/service/internal/storetest"
)

var profileTo = flag.String("service.profile", "", "write 10 s of the service's CPU profile to this file, and its allocations beside it")

// sink is a receiver that costs little, and times the events that say when they were sent.
type sink struct {
	url   string
	taken atomic.Int64

	mu        sync.Mutex
	latencies []time.Duration
}

func newSink(b *testing.B, status int) *sink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { listener.Close() })
	s := &sink{url: "http://" + listener.Addr().String()}
	go func() {
		_ = fasthttp.Serve(listener, func(c *fasthttp.RequestCtx) {
			if sent := gjson.GetBytes(c.PostBody(), "sent").Int(); sent != 0 {
				s.mu.Lock()
				s.latencies = append(s.latencies, time.Since(time.Unix(0, sent)))
				s.mu.Unlock()
			}
			c.SetStatusCode(status)
			s.taken.Add(1)
		})
	}()
	return s
}

func (s *sink) await(b *testing.B, n int) {
	for s.taken.Load() < int64(n) {
		before := s.taken.Load()
		eventually(b, "another event is delivered", func() bool { return s.taken.Load() > before || before >= int64(n) })
		time.Sleep(10 * time.Millisecond)
	}
}

func kilobyte(sent int64) string {
	return fmt.Sprintf(`{"sent":%d,"text":"%s"}`, sent, strings.Repeat("x", 1000))
}

// flood publishes n events, in turn to the endpoints, as fast as 256 connections can.
func flood(b *testing.B, s client, n int, endpoints ...string) {
	host := &fasthttp.HostClient{Addr: strings.TrimPrefix(s.url, "http://")}
	defer host.CloseIdleConnections()
	var next atomic.Int64
	var publishers sync.WaitGroup
	payload := kilobyte(0)
	for range 256 {
		publishers.Go(func() {
			var request fasthttp.Request
			var answer fasthttp.Response
			request.SetRequestURI(s.url + "/v1/events")
			request.Header.SetMethod(fasthttp.MethodPost)
			request.Header.Set("Authorization", "Bearer "+s.key)
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				request.SetBodyString(eventFor(endpoints[i%len(endpoints)], payload))
				if err := host.Do(&request, &answer); err != nil || answer.StatusCode() != fasthttp.StatusAccepted {
					b.Error(err, answer.String())
					return
				}
			}
		})
	}
	publishers.Wait()
}

// p99 publishes at a steady rate, every fifth event to the others if there are
// any, and returns the 99th percentile of a healthy endpoint's latency in milliseconds.
func p99(b *testing.B, s client, rate int, length time.Duration, others ...string) float64 {
	healthy := newSink(b, 200)
	id, owed, began := s.register(healthy.url), 0, time.Now()
	var publishers sync.WaitGroup
	for i := range rate * int(length.Seconds()) {
		to := id
		if i%5 == 0 && len(others) > 0 {
			to = others[i/5%len(others)]
		} else {
			owed++
		}
		due := began.Add(time.Duration(i) * time.Second / time.Duration(rate))
		time.Sleep(time.Until(due))
		publishers.Go(func() { s.try("POST /v1/events", eventFor(to, kilobyte(due.UnixNano()))) })
	}
	publishers.Wait()
	healthy.await(b, owed)
	slices.Sort(healthy.latencies)
	return healthy.latencies[owed*99/100].Seconds() * 1000
}

func benchService(b *testing.B, store string, edit func(*Config)) client {
	c := DefaultConfig()
	c.Listen, c.APIKey, c.Store, c.MaxAttempts = "127.0.0.1:0", testKey, testConfig(b).Store, 10
	c.Dev = true
	if store == "postgres" {
		c.Store = storetest.Schema(b, testenv.Postgres(b))
	}
	useSQS(b, &c)
	edit(&c)
	return spawn(b, c, 1)[0].client()
}

// The service is a process of its own, so the CPU is its alone; PostgreSQL's is not counted.
// Give a count, as in -benchtime 200000x.
func BenchmarkDelivery(b *testing.B) {
	for _, store := range []string{"sqlite", "postgres"} {
		for _, endpoints := range []int{1, 10, 10_000} {
			b.Run(fmt.Sprintf("%s/endpoints=%d", store, endpoints), func(b *testing.B) {
				s, r := benchService(b, store, func(*Config) {}), newSink(b, 200)
				ids := make([]string, min(endpoints, b.N))
				for i := range ids {
					ids[i] = s.register(r.url)
				}
				var profiling sync.WaitGroup
				if *profileTo != "" && b.N > 1 {
					profiling.Go(func() {
						_ = os.WriteFile(*profileTo, []byte(s.try("GET /debug/pprof/profile?seconds=10", "").body), 0o600)
					})
				}
				cpu := s.metric("process_cpu_seconds_total")
				b.ResetTimer()
				flood(b, s, b.N, ids...)
				r.await(b, b.N)
				b.StopTimer()
				b.ReportMetric((s.metric("process_cpu_seconds_total")-cpu)*1e6/float64(b.N), "cpu-µs/op")
				b.ReportMetric(s.metric("process_resident_memory_bytes")/(1<<20), "MB")
				b.ReportMetric(s.metric("go_memstats_alloc_bytes_total")/float64(b.N), "B/op")
				profiling.Wait()
				if *profileTo != "" {
					_ = os.WriteFile(*profileTo+".allocs", []byte(s.try("GET /debug/pprof/allocs", "").body), 0o600)
				}
			})
		}
	}
}

func BenchmarkIsolationFromHangingEndpoints(b *testing.B) {
	for b.Loop() {
		s, hanging := benchService(b, "sqlite", func(c *Config) { c.Timeout = 2 * time.Second }), newReceiver(b, held(nil))
		b.ReportMetric(p99(b, s, 500, 15*time.Second), "p99-ms-alone")
		b.ReportMetric(p99(b, s, 500, 15*time.Second, s.register(hanging.URL), s.register(hanging.URL)), "p99-ms-beside")
	}
}

func BenchmarkBacklogOfAMillion(b *testing.B) {
	for b.Loop() {
		s, healthy := benchService(b, "sqlite", func(*Config) {}), newSink(b, 200)
		id, peak := s.register(healthy.url), 0.0
		measure := func(when string) {
			const n = 100_000
			began, before := time.Now(), int(healthy.taken.Load())
			flood(b, s, n, id)
			healthy.await(b, before+n)
			b.ReportMetric(n/time.Since(began).Seconds(), "deliveries/s-"+when)
			b.ReportMetric(p99(b, s, 500, 5*time.Second), "p99-ms-"+when)
		}
		measure("alone")
		dead := s.register(newSink(b, 503).url)
		for range 20 {
			flood(b, s, 50_000, dead)
			peak = max(peak, s.metric("process_resident_memory_bytes"))
		}
		measure("beside")
		b.ReportMetric(max(peak, s.metric("process_resident_memory_bytes"))/(1<<20), "MB")
	}
}

// Five equal rounds at the top rate: the database should be no larger after the last than after the third.
func BenchmarkRetention(b *testing.B) {
	var file string
	s, r := benchService(b, "sqlite", func(c *Config) { c.Retention, file = 2*time.Second, c.Store }), newSink(b, 200)
	id := s.register(r.url)
	b.ResetTimer()
	for round := 1; round <= 5; round++ {
		flood(b, s, b.N, id)
		r.await(b, round*b.N)
		info, err := os.Stat(file)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(info.Size())/(1<<20), fmt.Sprint("database-MB-", round))
	}
	b.ReportMetric(s.metric("process_cpu_seconds_total")*1e6/float64(5*b.N), "cpu-µs/delivery")
}
