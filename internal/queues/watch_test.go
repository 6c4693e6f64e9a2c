package queues

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/google/go-cmp/cmp"
	"github.com/hookforge/hookforge/service/queue"
)

func (r run) watch(t testing.TB, source, forwardTo string, arrived func(string)) {
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() {
		if err := r.Watch(t.Context(), source, forwardTo, arrived); err != nil {
			t.Error(err)
		}
	})
}

func (r run) wantNotEmpty(t *testing.T, when string) {
	t.Helper()
	if r.Empty(t.Context()) {
		t.Fatal("Empty is true", when)
	}
}

func TestEmptyFollowsAMessageThroughTheWatcher(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		r.wantNotEmpty(t, "before the main queue was used")
		sent := queue.Outgoing{Body: "doomed", Attributes: map[string]string{"generation": "3"}, Types: map[string]string{"generation": "Number"}}
		succeed(t, r.jobs.Send(t.Context(), []queue.Outgoing{sent}))
		for range maxReceives {
			r.wantNotEmpty(t, "with a visible message")
			held := receive(t, r.jobs, 1)
			r.wantNotEmpty(t, "with a message in flight")
			rehide(t, r.jobs, 0, held...)
		}
		receiveNothing(t, r.jobs)
		r.wantNotEmpty(t, "with a dead letter")

		requests, _ := r.Requests()
		undo, arrivals := r.inject(t, "down", Params{}), make(chan string, 2)
		r.watch(t, r.DLQ, r.Forwarded, func(body string) {
			arrivals <- fmt.Sprint(body, " empty=", r.countsZero(t.Context()))
		})
		if got := <-arrivals; got != "doomed empty=false" {
			t.Errorf("arrival: %s", got)
		}
		undo(0)
		if now, _ := r.Requests(); now != requests {
			t.Errorf("%d of the watcher's requests were counted", now-requests)
		}

		got := receive(t, r.forwarded, 1)
		if diff := cmp.Diff(sent, queue.Outgoing{Body: got[0].Body, Attributes: got[0].Attributes, Types: got[0].Types}); diff != "" {
			t.Error(diff)
		}
		r.wantNotEmpty(t, "with a forwarded message in flight")
		succeed(t, r.forwarded.Delete(t.Context(), receipts(got)))
		eventually(t, "empty queues", func() bool { return r.Empty(t.Context()) })
		if len(arrivals) > 0 {
			t.Error("the arrival was reported twice")
		}

		undo = r.inject(t, "duplicate", Params{})
		r.wantNotEmpty(t, "while a fault may hold a message")
		undo(0)
		succeed(t, r.jobs.Send(t.Context(), []queue.Outgoing{{Body: "later", Delay: long}}))
		r.wantNotEmpty(t, "with a delayed message")
	})
}

func TestEmptyNeedsTheMainQueueUsed(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		succeed(t, r.dlq.Send(t.Context(), numbered(1)))
		succeed(t, r.dlq.Delete(t.Context(), receipts(receive(t, r.dlq, 1))))
		r.wantNotEmpty(t, "when only the DLQ was used")

		publisher := must(r.Publisher(t.Context(), r.Queue))(t)
		defer publisher.Close()
		if err := publisher.Publish(t.Context(), "job"); err != nil {
			t.Fatal(err)
		}
		succeed(t, r.jobs.Delete(t.Context(), receipts(receive(t, r.jobs, 1))))
		eventually(t, "empty queues", func() bool { return r.Empty(t.Context()) })
	})
}

func TestPublishAndWatchAQueueOfTheSendersOwn(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		name, count := queueName("theirs"), 20
		if r.embedded != nil {
			count = 3000
		}
		client := must(emulatorClient(t.Context(), r.Endpoint))(t)
		url := aws.ToString(must(client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name}))(t).QueueUrl)
		t.Cleanup(func() { _ = r.deleteQueue(url) })

		arrivals := make(chan string, 2*count)
		r.watch(t, name, "", func(body string) { arrivals <- body })
		publisher := must(r.Publisher(t.Context(), url))(t)
		var publishing sync.WaitGroup
		for _, job := range numbered(count) {
			publishing.Go(func() {
				if err := publisher.Publish(t.Context(), job.Body); err != nil {
					t.Error(err)
				}
			})
		}
		publishing.Wait()
		publisher.Close()
		if err := publisher.Publish(t.Context(), "late"); !errors.Is(err, ErrClosed) {
			t.Errorf("a publish after Close gave %v", err)
		}
		eventually(t, "the watcher", func() bool { return must(r.held(t.Context(), url))(t) == 0 && len(arrivals) >= count })
		seen := map[string]bool{}
		for range len(arrivals) {
			body := <-arrivals
			if seen[body] {
				t.Errorf("%q arrived twice", body)
			}
			seen[body] = true
		}
	})
}

func TestWatchReportsWhatItCannotDo(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		for want, route := range map[string][2]string{"no-source": {"no-source", ""}, "no-target": {r.DLQ, "no-target"}, "itself": {r.DLQ, r.DLQ}} {
			if err := r.Watch(ctx, route[0], route[1], nil); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: the error is %v", want, err)
			}
		}
	})
}

func TestPublishFailsOnlyTheBadBody(t *testing.T) {
	r := newRun(t, openEmbedded(t), Spec{MaxReceives: 1})
	publisher := must(r.Publisher(t.Context(), r.Queue))(t)
	defer publisher.Close()
	var publishing sync.WaitGroup
	for i := range 60 {
		body := []string{"good", "\x01", strings.Repeat("x", queue.MaxBytes+1)}[i%3]
		publishing.Go(func() {
			if err := publisher.Publish(t.Context(), body); errors.Is(err, queue.ErrRefused) == (body == "good") {
				t.Errorf("%.10q gave %v", body, err)
			}
		})
	}
	publishing.Wait()
	wantCounts(t, r.jobs, 20, 0, 0)
}
