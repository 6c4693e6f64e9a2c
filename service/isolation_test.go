package service

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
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

func TestGivingAKeyRevokesTheGeneratedOne(t *testing.T) {
	t.Parallel()
	c, made := testConfig(t), []string{}
	c.NewKey = func(key string) { made = append(made, key) }
	for _, c.APIKey = range []string{"", testKey} {
		start(t, c).stop()
	}
	c.APIKey = ""
	s := start(t, c)
	client{t, s.url, made[0]}.must(401, "GET /v1/endpoints", "")
	client{t, s.url, made[len(made)-1]}.must(200, "GET /v1/endpoints", "")
}
