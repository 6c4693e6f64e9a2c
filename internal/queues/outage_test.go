package queues

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

func TestAWatchThatEndsDuringAnOutageSaysSo(t *testing.T) {
	watching, stop := context.WithCancel(t.Context())
	defer stop()
	var polls atomic.Int32
	sqs := sqsserver.New(sqsserver.Options{})
	emulator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), "ReceiveMessage") {
			sqs.ServeHTTP(w, r)
			return
		}
		if polls.Add(1) == 2 {
			stop()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(emulator.Close)
	r := newRun(t, must(Open(t.Context(), must(ParseBackend(emulator.URL))(t), Options{}))(t), Spec{Run: "outage", MaxReceives: 1})
	if err := r.Watch(watching, r.DLQ, "", func(string) {}); err == nil {
		t.Error("the watch saw nothing, and did not say so")
	}
}
