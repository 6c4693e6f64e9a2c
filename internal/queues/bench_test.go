package queues

import (
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/service/queue"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure shares b.N batches among workers, and reports the process's CPU for each message.
func measure(b *testing.B, batchSize int, each func(batch []queue.Outgoing)) {
	batch := make([]queue.Outgoing, batchSize)
	for i := range batch {
		batch[i].Body = `{"eventId":"evt_0194f3a27c1e7b0c8d5e","endpointId":"ep_0194f3a27c1e7b0c8d5f"}`
		batch[i].Attributes = map[string]string{"generation": "1"}
	}
	b.ReportAllocs()
	b.SetParallelism(4)
	b.ResetTimer()
	before := cpuTime(b)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			each(batch)
		}
	})
	b.ReportMetric(float64((cpuTime(b)-before).Microseconds())/float64(b.N*batchSize), "cpu-µs/msg")
}

// BenchmarkMessage sends, receives and deletes, with client and server in this process.
func BenchmarkMessage(b *testing.B) {
	cycle := func(b *testing.B, q queue.Queue, batchSize int) {
		measure(b, batchSize, func(batch []queue.Outgoing) {
			succeed(b, q.Send(b.Context(), batch))
			messages := must(q.Receive(b.Context(), batchSize, queue.MaxWait, long))(b)
			succeed(b, q.Delete(b.Context(), receipts(messages)))
		})
	}
	b.Run("memory", func(b *testing.B) { cycle(b, queue.NewMemory(queue.Limits{}), queue.MaxBatch) })
	b.Run("embedded", func(b *testing.B) { cycle(b, newRun(b, openEmbedded(b), Spec{MaxReceives: 1}).jobs, queue.MaxBatch) })
	b.Run("embedded-stock-sdk", func(b *testing.B) {
		r := newRun(b, openEmbedded(b), Spec{MaxReceives: 1})
		cycle(b, queue.NewSQS(sqs.New(sqs.Options{
			BaseEndpoint: &r.Endpoint,
			Region:       queue.DefaultRegion,
			Credentials:  credentials.NewStaticCredentialsProvider(queue.DummyKey, queue.DummyKey, ""),
		}), r.Queue), queue.MaxBatch)
	})
	b.Run("embedded-unbatched", func(b *testing.B) { cycle(b, newRun(b, openEmbedded(b), Spec{MaxReceives: 1}).jobs, 1) })
}

// BenchmarkExchange is the yardstick: one empty HTTP request, of which a batch needs three.
func BenchmarkExchange(b *testing.B) {
	listener := must(sqsserver.Listen(loopback, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))(b)
	defer listener.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}}
	measure(b, 1, func([]queue.Outgoing) { must(client.Get(listener.URL))(b).Body.Close() }) //nolint:bodyclose // closed through must
}

// BenchmarkWatch takes dead letters from their send to the watcher, which forwards and deletes them.
func BenchmarkWatch(b *testing.B) {
	r := newRun(b, openEmbedded(b), Spec{MaxReceives: 1})
	var unseen sync.WaitGroup
	unseen.Add(b.N * queue.MaxBatch)
	r.watch(b, r.DLQ, r.Forwarded, func(string) { unseen.Done() })
	b.ResetTimer()
	for range b.N {
		succeed(b, r.dlq.Send(b.Context(), numbered(queue.MaxBatch)))
	}
	unseen.Wait()
	b.ReportMetric(float64(b.N*queue.MaxBatch)/b.Elapsed().Seconds(), "msg/s")
}
