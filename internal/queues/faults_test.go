package queues

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"github.com/hookforge/hookforge/service/queue"
)

func (r run) inject(t *testing.T, fault Fault, params Params) (undo func(wantAffected int)) {
	t.Helper()
	end := must(r.Inject(fault, params))(t)
	return func(want int) {
		t.Helper()
		if got := end(); got != want {
			t.Errorf("%s affected %d, want %d", fault, got, want)
		}
	}
}

func (r run) awaitPoll(t *testing.T) {
	eventually(t, "a poll", func() bool {
		r.gate.mu.Lock()
		defer r.gate.mu.Unlock()
		return len(r.gate.polls) > 0
	})
}

func failures(errs []error) (count int) {
	for _, err := range errs {
		if err != nil {
			count++
		}
	}
	return count
}

func TestDownRefusesCallsAndCutsPolls(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		polled := make(chan error)
		go func() {
			_, err := r.dlq.Receive(t.Context(), 1, queue.MaxWait, long)
			polled <- err
		}()
		r.awaitPoll(t)
		undo := r.inject(t, "down", Params{})
		if api, ok := errors.AsType[smithy.APIError](<-polled); !ok || api.ErrorCode() != "ServiceUnavailable" {
			t.Errorf("the poll ended with %v", api)
		}
		if errs := r.jobs.Send(t.Context(), numbered(3)); failures(errs) != 3 || errors.Is(errs[0], queue.ErrRefused) {
			t.Errorf("a send gave %v", errs)
		}
		undo(2)
		wantCounts(t, r.jobs, 0, 0, 0)
	})
}

func TestThrottleRefusesItsShare(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		undo, throttled := r.inject(t, "throttle", Params{Seed: 1}), 0
		for range 30 {
			if errs := r.jobs.Send(t.Context(), numbered(1)); errs != nil {
				if _, ok := errors.AsType[*types.RequestThrottled](errs[0]); !ok {
					t.Fatal(errs[0])
				}
				throttled++
			}
		}
		undo(throttled)
		if throttled < 8 || throttled > 22 {
			t.Errorf("%d of 30 were throttled, want about half", throttled)
		}
		wantCounts(t, r.jobs, 30-throttled, 0, 0)
	})
}

func TestSlowDelaysCalls(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		undo, began := r.inject(t, "slow", Params{Delay: 700 * time.Millisecond}), time.Now()
		succeed(t, r.jobs.Send(t.Context(), numbered(1)))
		notBefore(t, began, 700*time.Millisecond)
		undo(1)
		wantCounts(t, r.jobs, 1, 0, 0)
	})
}

func TestDuplicateRepeatsEachReceiveOnce(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		succeed(t, r.jobs.Send(t.Context(), numbered(3)))
		undo := r.inject(t, "duplicate", Params{Chance: 1})
		first := receive(t, r.jobs, 3)
		receiveNothing(t, r.dlq)
		again := append(receive(t, r.jobs, 1), receive(t, r.jobs, 2)...)
		if diff := cmp.Diff(first, again); diff != "" {
			t.Error(diff)
		}
		rehide(t, r.jobs, 0, again...)
		retried := receive(t, r.jobs, 3)
		receiveNothing(t, r.jobs)
		undo(3)
		succeed(t, r.jobs.Delete(t.Context(), receipts(retried)))
		wantCounts(t, r.jobs, 0, 0, 0)
	})
}

func TestDropDeletesKeepsMessages(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		succeed(t, r.jobs.Send(t.Context(), numbered(10)))
		held := receipts(receive(t, r.jobs, 10))

		undo := r.inject(t, "drop-deletes", Params{Chance: 1})
		succeed(t, r.jobs.Delete(t.Context(), held))
		client := must(emulatorClient(t.Context(), r.Endpoint))(t)
		must(client.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: &r.Queue, ReceiptHandle: (*string)(&held[0])}))(t)
		undo(11)
		wantCounts(t, r.jobs, 0, 10, 0)

		end := must(r.Inject("drop-deletes", Params{Seed: 1}))(t)
		succeed(t, r.jobs.Delete(t.Context(), held))
		dropped := end()
		if dropped == 0 || dropped == 10 {
			t.Errorf("%d of 10 deletes were dropped, want some", dropped)
		}
		wantCounts(t, r.jobs, 0, dropped, 0)
	})
}

func TestPartialBatchFailsExactlyWhatItWithheld(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		undo, batch := r.inject(t, "partial-batch", Params{Chance: 0.5, Seed: 1}), numbered(10)
		errs := r.jobs.Send(t.Context(), batch)
		failed := failures(errs)
		undo(failed)
		if failed == 0 || failed == 10 || errors.Is(errors.Join(errs...), queue.ErrRefused) {
			t.Fatalf("want some passing errors, got %v", errs)
		}
		for _, m := range receive(t, r.jobs, 10-failed) {
			if i := slices.IndexFunc(batch, func(o queue.Outgoing) bool { return o.Body == m.Body }); errs[i] != nil {
				t.Errorf("%q failed, yet arrived", m.Body)
			}
		}
		wantCounts(t, r.jobs, 0, 10-failed, 0)
	})
}

func TestPartialBatchReachesASenderThatDoesNotBatch(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		undo := r.inject(t, "partial-batch", Params{Chance: 1})
		_, err := must(emulatorClient(t.Context(), r.Endpoint))(t).SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: &r.Queue, MessageBody: new("alone")})
		undo(1)
		if refusal, ok := errors.AsType[smithy.APIError](err); !ok || refusal.ErrorCode() != "InternalError" {
			t.Errorf("want an InternalError, got %v", err)
		}
		wantCounts(t, r.jobs, 0, 0, 0)
	})
}

func TestWipePurgesTheMainQueueAlone(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		succeed(t, r.jobs.Send(t.Context(), append(numbered(3), queue.Outgoing{Body: "later", Delay: long})))
		succeed(t, r.dlq.Send(t.Context(), numbered(2)))
		receive(t, r.jobs, 1)
		r.inject(t, "wipe", Params{})(4)
		wantCounts(t, r.jobs, 0, 0, 0)
		wantCounts(t, r.dlq, 2, 0, 0)
	})
}

func TestFaultsCombine(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		succeed(t, r.jobs.Send(t.Context(), numbered(10)))
		held := receipts(receive(t, r.jobs, 10))
		undoDrop := r.inject(t, "drop-deletes", Params{Chance: 1})
		undoPartial := r.inject(t, "partial-batch", Params{Chance: 0.5, Seed: 1})
		undoSlow := r.inject(t, "slow", Params{Delay: time.Millisecond})
		failed := failures(r.jobs.Delete(t.Context(), held))
		undoPartial(failed)
		undoDrop(10 - failed)
		undoSlow(1)
		wantCounts(t, r.jobs, 0, 10, 0)
	})
}

func TestInjectRefusesNonsense(t *testing.T) {
	r := newRun(t, openEmbedded(t), Spec{MaxReceives: 1})
	for fault, params := range map[Fault]Params{"flood": {}, "down": {Chance: 50}, "throttle": {Chance: math.NaN()}, "slow": {Delay: -1}} {
		if _, err := r.Inject(fault, params); err == nil {
			t.Errorf("%s with %+v was accepted", fault, params)
		}
	}
}
