package delivery

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// distant is a queue whose calls take time, and whose receives give three messages at most.
type distant struct {
	*queue.Memory
	receive, remove time.Duration
	hang            *atomic.Bool // the next delete, if set
}

func (d distant) Receive(ctx context.Context, _ int, wait, visibility time.Duration) ([]queue.Message, error) {
	time.Sleep(d.receive)
	return d.Memory.Receive(ctx, 3, wait, visibility)
}

func (d distant) Delete(ctx context.Context, receipts []queue.Receipt) []error {
	if time.Sleep(d.remove); d.hang != nil && d.hang.Swap(false) {
		time.Sleep(10 * time.Second)
	}
	return d.Memory.Delete(ctx, receipts)
}

// consume receives and deletes from a backlog for a time, and counts the first receives and the later ones.
func consume(t *testing.T, q distant, backlog int, length time.Duration) (first, again int32) {
	db, err := store.Open(t.Context(), store.Options{Location: filepath.Join(t.TempDir(), "a.db"), Wall: time.Now})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	q.Memory = queue.NewMemory(queue.Limits{})
	for range backlog {
		q.Send(t.Context(), []queue.Outgoing{{Body: "a"}})
	}
	s := &Setup{Store: db, Retry: policy.Retry{Lease: 3 * time.Second}, QueueCalls: 16}
	var firsts, repeats atomic.Int32
	p := &poller{Setup: s, queue: q, acks: newAcks(s, q), awaitRoom: func(context.Context) bool { return false }}
	p.handle = func(messages []queue.Message) {
		for _, m := range messages {
			map[bool]*atomic.Int32{true: &firsts, false: &repeats}[m.Receives == 1].Add(1)
			p.acks.delete(m.Receipt)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	p.run(ctx, t.Context())
	p.acks.flush(t.Context())
	return firsts.Load(), repeats.Load()
}

func TestPollsGrowThoughNoBatchIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// One poll at a time would get 150.
		if got, _ := consume(t, distant{receive: 20 * time.Millisecond, remove: 20 * time.Millisecond}, 2000, time.Second); got != 2000 {
			t.Errorf("%d were received in a second", got)
		}
	})
}

func TestReceivesWaitForAcknowledgements(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Deletes can do 320 a second, and receives 960.
		if got, again := consume(t, distant{receive: 50 * time.Millisecond, remove: 500 * time.Millisecond}, 5000, time.Minute); got != 5000 || again != 0 {
			t.Errorf("%d were received, and %d came back before their delete", got, again)
		}
	})
}

func TestADeleteThatHangsHoldsUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := distant{Memory: queue.NewMemory(queue.Limits{}), remove: 20 * time.Millisecond, hang: new(atomic.Bool)}
		q.hang.Store(true)
		a := newAcks(&Setup{Retry: policy.Retry{Lease: 3 * time.Second}, QueueCalls: 16}, q)
		for i := range 20 {
			a.delete("a receipt")
			if time.Sleep(400 * time.Millisecond); a.behind() || a.deletes.outstanding() != 1 {
				t.Fatalf("after %d, %d are outstanding, and receives wait: %v", i+1, a.deletes.outstanding(), a.behind())
			}
		}
		a.flush(t.Context())
	})
}
