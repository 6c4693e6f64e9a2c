package queues

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hookforge/hookforge/service/queue"
)

// contract is what every queue.Queue must do.
var contract = map[string]func(t *testing.T, jobs, dlq queue.Queue){
	"a message arrives whole": func(t *testing.T, jobs, _ queue.Queue) {
		sent := queue.Outgoing{
			Body:       "{\"note\": \"<a> & \\ \t\n 日本語 🪝\"}",
			Attributes: map[string]string{"generation": "7", "price": "1.5", "raw": "\x00\xff"},
			Types:      map[string]string{"price": "Number", "raw": "Binary"},
		}
		succeed(t, jobs.Send(t.Context(), []queue.Outgoing{sent}))
		got := receive(t, jobs, 1)[0]
		if diff := cmp.Diff(sent, queue.Outgoing{Body: got.Body, Attributes: got.Attributes, Types: got.Types}); diff != "" {
			t.Error(diff)
		}
		if got.ID == "" || got.Receives != 1 {
			t.Errorf("ID %q, receives %d", got.ID, got.Receives)
		}
	},
	"received messages are hidden until deleted": func(t *testing.T, jobs, _ queue.Queue) {
		succeed(t, jobs.Send(t.Context(), numbered(10)))
		first := receive(t, jobs, 4)
		wantCounts(t, jobs, 6, 4, 0)
		all := append(first, receive(t, jobs, 6)...)
		receiveNothing(t, jobs)
		bodies := map[string]bool{}
		for _, m := range all {
			bodies[m.Body] = true
		}
		if len(bodies) != 10 {
			t.Errorf("received %v", bodies)
		}
		succeed(t, jobs.Delete(t.Context(), receipts(all)))
		wantCounts(t, jobs, 0, 0, 0)
	},
	"a message returns after its timeout, rounded up": func(t *testing.T, jobs, _ queue.Queue) {
		succeed(t, jobs.Send(t.Context(), numbered(1)))
		began := time.Now()
		first := must(jobs.Receive(t.Context(), 1, queue.MaxWait, time.Millisecond))(t)[0]
		second := receive(t, jobs, 1)[0]
		notBefore(t, began, time.Second)
		if second.ID != first.ID || second.Receives != 2 || second.Receipt == first.Receipt {
			t.Errorf("%+v came back as %+v", first, second)
		}
	},
	"a visibility change counts from the call": func(t *testing.T, jobs, _ queue.Queue) {
		succeed(t, jobs.Send(t.Context(), numbered(1)))
		first := receive(t, jobs, 1)
		receiveNothing(t, jobs)
		began := time.Now()
		rehide(t, jobs, time.Second, first...)
		receive(t, jobs, 1)
		notBefore(t, began, time.Second)
	},
	"a delay holds a message back": func(t *testing.T, jobs, _ queue.Queue) {
		began := time.Now()
		succeed(t, jobs.Send(t.Context(), []queue.Outgoing{{Body: "later", Delay: long}, {Body: "soon", Delay: time.Second}}))
		if got := receive(t, jobs, 1)[0]; got.Body != "soon" {
			t.Errorf("received %q", got.Body)
		}
		notBefore(t, began, time.Second)
		wantCounts(t, jobs, 0, 1, 1)
	},
	"the receive after the last moves a message to the DLQ": func(t *testing.T, jobs, dlq queue.Queue) {
		succeed(t, jobs.Send(t.Context(), []queue.Outgoing{{Body: "doomed", Attributes: map[string]string{"a": "b"}}}))
		var last queue.Message
		for range maxReceives {
			last = receive(t, jobs, 1)[0]
			rehide(t, jobs, 0, last)
		}
		receiveNothing(t, dlq)
		receiveNothing(t, jobs)
		dead := receive(t, dlq, 1)[0]
		if dead.ID != last.ID || dead.Body != "doomed" || dead.Attributes["a"] != "b" || dead.Receives != maxReceives+1 {
			t.Errorf("%+v became %+v", last, dead)
		}
		wantCounts(t, jobs, 0, 0, 0)
	},
	"the redrive policy is described": func(t *testing.T, jobs, dlq queue.Queue) {
		if d := must(jobs.Describe(t.Context()))(t); d.MaxReceives != maxReceives || !strings.HasSuffix(d.DeadLetterTarget, "dlq") {
			t.Errorf("the queue is %+v", d)
		}
		if d := must(dlq.Describe(t.Context()))(t); d != (queue.Description{}) {
			t.Errorf("the DLQ is %+v", d)
		}
	},
	"a bad receipt fails alone, and for good": func(t *testing.T, jobs, _ queue.Queue) {
		succeed(t, jobs.Send(t.Context(), numbered(1)))
		errs := jobs.Delete(t.Context(), []queue.Receipt{"garbage", receive(t, jobs, 1)[0].Receipt})
		if len(errs) != 2 || !errors.Is(errs[0], queue.ErrRefused) || errs[1] != nil {
			t.Errorf("errors are %v", errs)
		}
		wantCounts(t, jobs, 0, 0, 0)
	},
	"a deleted message can be deleted again, but not hidden": func(t *testing.T, jobs, _ queue.Queue) {
		succeed(t, jobs.Send(t.Context(), numbered(1)))
		held := receipts(receive(t, jobs, 1))
		succeed(t, jobs.Delete(t.Context(), held))
		succeed(t, jobs.Delete(t.Context(), held))
		errs := jobs.ChangeVisibility(t.Context(), []queue.VisibilityChange{{Receipt: held[0], Timeout: time.Second}})
		if len(errs) != 1 || !errors.Is(errs[0], queue.ErrRefused) {
			t.Errorf("errors are %v", errs)
		}
	},
	"an old receipt can change the visibility": func(t *testing.T, _, dlq queue.Queue) {
		succeed(t, dlq.Send(t.Context(), numbered(1)))
		old := receive(t, dlq, 1)
		rehide(t, dlq, 0, old...)
		receive(t, dlq, 1)
		rehide(t, dlq, 0, old...)
		receive(t, dlq, 1)
	},
	"a message whose timeout has passed can be hidden without an error": func(t *testing.T, jobs, _ queue.Queue) {
		succeed(t, jobs.Send(t.Context(), numbered(1)))
		held := receive(t, jobs, 1)
		rehide(t, jobs, 0, held...)
		rehide(t, jobs, long, held...)
	},
	"large messages fit in one batch": func(t *testing.T, jobs, _ queue.Queue) {
		batch := numbered(6)
		for i := range batch {
			batch[i].Body += strings.Repeat("x", 200<<10)
		}
		succeed(t, jobs.Send(t.Context(), batch))
		wantCounts(t, jobs, 6, 0, 0)
	},
	"calls past the limits are refused": func(t *testing.T, jobs, _ queue.Queue) {
		if errs := jobs.Send(t.Context(), numbered(11)); len(errs) != 11 || !errors.Is(errs[0], queue.ErrRefused) {
			t.Errorf("11 entries: %v", errs)
		}
		if _, err := jobs.Receive(t.Context(), 1, queue.MaxWait+1, long); !errors.Is(err, queue.ErrRefused) {
			t.Errorf("too long a wait: %v", err)
		}
		succeed(t, jobs.Send(t.Context(), nil))
		wantCounts(t, jobs, 0, 0, 0)
	},
	"a long poll ends with its context": func(t *testing.T, jobs, _ queue.Queue) {
		ctx, cancel := context.WithCancel(t.Context())
		defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
		if _, err := jobs.Receive(ctx, 1, queue.MaxWait, long); !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v", err)
		}
	},
}

// notBefore allows for emulators that keep time in whole milliseconds.
func notBefore(t *testing.T, began time.Time, least time.Duration) {
	t.Helper()
	if took := time.Since(began); took < least-time.Millisecond {
		t.Errorf("the message showed after %v, want at least %v", took, least)
	}
}

func TestContract(t *testing.T) {
	t.Parallel()
	for name, test := range contract {
		t.Run(name, func(t *testing.T) {
			t.Run("memory", func(t *testing.T) {
				t.Parallel()
				jobs, dlq := queue.NewMemoryWithDLQ(queue.Limits{}, maxReceives)
				test(t, jobs, dlq)
			})
			onEveryBackend(t, func(t *testing.T, r run) { test(t, r.jobs, r.dlq) })
		})
	}
}
