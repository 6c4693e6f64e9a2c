package queues

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

var likeAWS = Spec{MaxReceives: 1, Embedded: sqsserver.Options{Like: sqsserver.AWS}}

func TestOnlyTheEmbeddedQueueCanBeLikeAWS(t *testing.T) {
	_, url := emulator(t, nil)
	if _, err := openURL(t, url).Create(t.Context(), likeAWS); err == nil || !strings.Contains(err.Error(), "only the embedded queue") {
		t.Errorf("the error is %v", err)
	}
}

func TestEmptyDoesNotTrustCountsThatLag(t *testing.T) {
	r := newRun(t, openEmbedded(t), likeAWS)
	succeed(t, r.jobs.Send(t.Context(), numbered(1)))
	r.wantNotEmpty(t, "with a message that the counts do not show yet")
	succeed(t, r.jobs.Delete(t.Context(), receipts(receive(t, r.jobs, 1))))
	eventually(t, "empty queues", func() bool { return r.Empty(t.Context()) })
}

func TestALetterThatReappearsAfterItsDeleteArrivesOnce(t *testing.T) {
	var arrivals atomic.Int32
	r := newRun(t, openEmbedded(t), Spec{MaxReceives: 1})
	w := must(r.newWatcher(t.Context(), r.DLQ, "", func(string) { arrivals.Add(1) }))(t)
	succeed(t, r.dlq.Send(t.Context(), numbered(1)))
	letter := receive(t, r.dlq, 1)
	for range 2 {
		if err := w.passOn(t.Context(), letter, w.report(letter)); err != nil {
			t.Fatal(err)
		}
	}
	if arrivals.Load() != 1 {
		t.Errorf("it arrived %d times", arrivals.Load())
	}
}
