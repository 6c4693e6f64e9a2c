package queue

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// receiveAt polls, and checks the exact moment of the answer on the bubble's clock.
func receiveAt(t *testing.T, q Queue, after time.Duration, count int) []Message {
	t.Helper()
	began := time.Now()
	messages, err := q.Receive(t.Context(), MaxBatch, MaxWait, 5*time.Second)
	if took := time.Since(began); err != nil || took != after || len(messages) != count {
		t.Errorf("received %d after %v (%v), want %d after %v", len(messages), took, err, count, after)
	}
	return messages
}

func TestPollsWakeExactlyOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs, dlq := NewMemoryWithDLQ(Limits{}, 3)
		receiveAt(t, jobs, MaxWait, 0)

		time.AfterFunc(time.Second, func() { jobs.Send(t.Context(), []Outgoing{{Body: "job", Delay: 1500 * time.Millisecond}}) })
		receiveAt(t, jobs, 3*time.Second, 1)
		held := receiveAt(t, jobs, 5*time.Second, 1)

		time.AfterFunc(time.Second, func() { jobs.ChangeVisibility(t.Context(), []VisibilityChange{{held[0].Receipt, time.Second}}) })
		receiveAt(t, jobs, 2*time.Second, 1)

		var polling sync.WaitGroup
		polling.Go(func() { receiveAt(t, jobs, MaxWait, 0) })
		receiveAt(t, dlq, 5*time.Second, 1)
		polling.Wait()
	})
}

func TestADeleteWakesAPollHeldByTheInFlightLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewMemory(Limits{InFlight: 1})
		q.Send(t.Context(), []Outgoing{{Body: "a"}, {Body: "b"}})
		held := receiveAt(t, q, 0, 1)
		time.AfterFunc(time.Second, func() { q.Delete(t.Context(), []Receipt{held[0].Receipt}) })
		receiveAt(t, q, time.Second, 1)
	})
}

func TestAnAbandonedPollTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewMemory(Limits{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := q.Receive(ctx, 1, MaxWait, time.Minute); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the error is %v", err)
		}
		q.Send(t.Context(), []Outgoing{{Body: "job"}})
		receiveAt(t, q, 0, 1)
	})
}

func TestAReceiptWorksOnItsOwnQueueOnly(t *testing.T) {
	jobs, dlq := NewMemoryWithDLQ(Limits{}, 1)
	jobs.Send(t.Context(), []Outgoing{{Body: "job"}})
	held, _ := jobs.Receive(t.Context(), 1, 0, time.Hour)
	if err := errors.Join(dlq.Delete(t.Context(), []Receipt{held[0].Receipt})...); !errors.Is(err, ErrBadReceipt) {
		t.Errorf("the error is %v", err)
	}
}

func TestConcurrentConsumersGetEachMessageOnce(t *testing.T) {
	const workers, each = 8, 500
	q, bodies := NewMemory(Limits{InFlight: 20}), make(chan string, 2*workers*each)
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			for i := range each {
				q.Send(t.Context(), []Outgoing{{Body: strconv.Itoa(worker*each + i)}})
			}
		})
		working.Go(func() {
			for left := each; left > 0; {
				messages, _ := q.Receive(t.Context(), min(left, MaxBatch), MaxWait, time.Hour)
				for _, m := range messages {
					bodies <- m.Body
					q.Delete(t.Context(), []Receipt{m.Receipt})
				}
				left -= len(messages)
			}
		})
	}
	working.Wait()
	seen := map[string]bool{}
	for range len(bodies) {
		seen[<-bodies] = true
	}
	if d, _ := q.Describe(t.Context()); len(seen) != workers*each || d != (Description{}) {
		t.Errorf("saw %d distinct messages, and left %+v", len(seen), d)
	}
}
