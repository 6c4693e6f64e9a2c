package service

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/hookforge/hookforge/service/policy"
)

var largePayload = `"` + strings.Repeat("x", 250<<10) + `"`

func TestHostsThatNeverShakeHandsHoldNoPayloads(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.Timeout = time.Hour
	s := start(t, c)
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	for range 300 {
		s.register("https://"+mute.Addr().String(), `"eventTypes":["large"]`)
	}
	s.must(202, "POST /v1/events", `{"type":"large","payload":`+largePayload+`}`)
	for range 300 {
		conn, err := mute.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
	}
	healthy := s.register(newReceiver(t, statuses(200)).URL)
	s.wantSettled("DELIVERED 1", s.must(202, "POST /v1/events", eventFor(healthy, largePayload)).get("id"))
}

func TestUnfinishedHealthChecksDoNotStallPublishing(t *testing.T) {
	t.Parallel()
	s := start(t, testConfig(t))
	for range 600 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n")
	}
	s.must(200, "GET /healthz", "")
	s.must(202, "POST /v1/events", `{"type":"a","payload":`+largePayload+`}`)
}

func TestAnExhaustedDeliveryEndsThoughItsDeadLettersGoAstray(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.MaxAttempts, c.Lease = 1, time.Second
	other, err := useSQS(t, &c).client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("other")})
	if err != nil {
		t.Fatal(err)
	}
	c.DLQ = *other.QueueUrl
	s := start(t, c)
	s.wantSettled("DEAD exhausted 1", s.publish(s.register(newReceiver(t, statuses(500)).URL)))
}

// A fan-out's endpoints are many, so no bound on one of them holds it back.
func TestE2EVolumeAWideFanOutDelaysNoOtherEndpoint(t *testing.T) {
	const width = 20_000
	for name, hang := range map[string]bool{"answering": false, "hanging": true} {
		t.Run(name, func(t *testing.T) {
			c, gate := testConfig(t), make(chan struct{})
			if c.Lease, c.Concurrency = time.Minute, 2000; !hang {
				close(gate)
			}
			s, wide, other := start(t, c), newReceiver(t, held(gate)), newReceiver(t, statuses(200))
			s.many(width, 201, "POST /v1/endpoints", `{"url":"`+wide.URL+`","eventTypes":["wide"]}`)
			unrelated := s.register(other.URL, `"eventTypes":[]`)
			s.publishType("wide")
			eventually(t, "the fan-out is under way", func() bool { return len(wide.arrivals()) >= 1000 })
			before := len(wide.arrivals())
			event := s.publish(unrelated)
			s.wantSettled("DELIVERED 1", event)
			ahead, _ := slices.BinarySearchFunc(wide.arrivals(), other.seen(event)[0].at, time.Time.Compare)
			if ahead-before > width/4 {
				t.Errorf("%d of the fan-out's deliveries went first", ahead-before)
			}
			if hang {
				close(gate)
			}
			s.awaitDelivered(width + 1)
			if n := len(wide.arrivals()); n != width {
				t.Errorf("%d requests for %d deliveries", n, width)
			}
		})
	}
}

func TestAWideFanOutReachesEachEndpointOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		const width = 2*policy.WideFanOut + 50
		c.Concurrency = 16
		s, r := start(t, c), newReceiver(t, statuses(200))
		s.many(width, 201, "POST /v1/endpoints", `{"url":"`+r.URL+`"}`)
		event := s.publishType("a").get("id")
		s.awaitDelivered(width)
		r.wantHits(t, width, event)
	})
}

func TestAFanOutToHangingEndpointsLeavesSlotsFree(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.Store, c.Concurrency, c.Lease = Memory, 100, time.Hour
	s, hanging, healthy := start(t, c), newReceiver(t, held(nil)), newReceiver(t, statuses(200))
	s.many(policy.WideFanOut+50, 201, "POST /v1/endpoints", `{"url":"`+hanging.URL+`"}`)
	other := s.register(healthy.URL, `"eventTypes":[]`)
	for range 25 {
		s.publishType("a")
	}
	eventually(t, "the fan-out has the spare slots", func() bool {
		running, _ := hanging.concurrency()
		return running >= 90
	})
	for range 20 {
		s.wantSettled("DELIVERED 1", s.publish(other))
	}
}

func TestSteadyTrafficDoesNotHoldBackOneFanOutAfterAnother(t *testing.T) {
	t.Parallel()
	const width = policy.WideFanOut + 1
	c := testConfig(t)
	c.Store = Memory
	s, wide := start(t, c), newReceiver(t, statuses(200))
	s.many(width, 201, "POST /v1/endpoints", `{"url":"`+wide.URL+`"}`)
	steady := eventFor(s.register(newReceiver(t, statuses(200)).URL, `"eventTypes":[]`), "1")
	for range 3 {
		event := s.publishType("a").get("id")
		eventually(t, "the fan-out has arrived", func() bool {
			s.must(202, "POST /v1/events", steady)
			return len(wide.seen(event)) == width
		})
	}
}
