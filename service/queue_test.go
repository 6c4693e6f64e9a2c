package service

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

// drainBacklog builds a backlog while the queue is down, and holds its delivery to under 1% of jobs sent twice.
func drainBacklog(t *testing.T, c Config, endpoints, events int) {
	sqs, r := useSQSLike(t, &c, sqsserver.AWS), newReceiver(t, statuses(200))
	sqs.down.Store(true)
	s := launch(t, c)
	s.many(endpoints, 201, "POST /v1/endpoints", `{"url":"`+r.URL+`"}`)
	s.many(events, 202, "POST /v1/events", `{"type":"a","payload":{}}`)
	sqs.down.Store(false)
	deliveries := endpoints * events
	s.awaitDelivered(deliveries)
	sent := sqs.Counts()["jobs"].Arrived
	if t.Logf("%d jobs for %d deliveries", sent, deliveries); (sent-deliveries)*100 >= deliveries || len(r.arrivals()) != deliveries {
		t.Errorf("%d requests were made", len(r.arrivals()))
	}
}

func TestE2EVolumeABacklogOfFiftyThousandDrainsOnAQueueLikeAWS(t *testing.T) {
	for _, endpoints := range []int{1, 50} {
		t.Run(fmt.Sprint(endpoints, " endpoints"), func(t *testing.T) { drainBacklog(t, testConfig(t), endpoints, 50_000/endpoints) })
	}
}

func TestALostJobIsFoundWhileOthersKeepArriving(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	var mended atomic.Bool
	c.Lease, c.Backoff, c.MaxAttempts = time.Second, []time.Duration{2 * time.Second}, 100
	sqs := useSQSLike(t, &c, sqsserver.AWS)
	s := start(t, c)
	busy, lost := s.register(newReceiver(t, statuses(200)).URL), s.publish(s.register(newReceiver(t, failing(&mended)).URL))
	s.await(lost, "RETRYING")
	eventually(t, "its job is lost", func() bool { return sqs.Purge("jobs") > 0 })
	mended.Store(true)
	eventually(t, "it is delivered", func() bool {
		s.publishMany(busy, 2)
		return s.try("GET /v1/events/"+lost, "").get("status") == "DELIVERED"
	})
}

// Deletes that waited behind receives once outlasted the lease, again and again, until their jobs reached the DLQ.
func TestE2EOnASlowQueueNoDeliveredJobReachesTheDLQ(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.MaxAttempts = 2
	sqs, r := useSQS(t, &c), newReceiver(t, statuses(200))
	var oneAtATime sync.Mutex
	var calls atomic.Int32
	sqs.before.Store(new(func() {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		calls.Add(1)
		time.Sleep(60 * time.Millisecond)
	}))
	s := start(t, c)
	events := s.fanIn(s.register(r.URL), 1500)
	s.awaitDelivered(len(events))
	sqs.awaitEmpty(t, 0)
	r.wantHits(t, 1, events...)
	t.Logf("%d calls, %d jobs", calls.Load(), sqs.Counts()["jobs"].Arrived)
}
