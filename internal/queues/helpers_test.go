package queues

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/service/queue"
)

// patience bounds a wait for something that must happen, however loaded the machine.
const patience = time.Minute

// long outlasts any test, as a visibility timeout or a delay.
const long = 10 * time.Minute

var localStack struct {
	once   sync.Once
	server *Server
	err    error
}

func TestMain(m *testing.M) {
	code := m.Run()
	if localStack.server != nil {
		if err := localStack.server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func openEmbedded(t testing.TB) *Server { return must(Open(t.Context(), Embedded, Options{}))(t) }

func openMoto(t testing.TB) *Server {
	return must(Open(t.Context(), must(ParseBackend(testenv.Moto(t)))(t), Options{}))(t)
}

// realDocker is found before any test points it at a fake.
var realDocker, _ = dockerHost()

// openLocalStack skips without Docker even in CI, unless TEST_LOCALSTACK=1.
func openLocalStack(t testing.TB) *Server {
	required := os.Getenv("TEST_LOCALSTACK") == "1"
	if _, err := os.Stat("/var/run/docker.sock"); err != nil && realDocker == "" && !required {
		t.Skip("no Docker engine")
	}
	localStack.once.Do(func() { localStack.server, localStack.err = Open(context.Background(), LocalStack, Options{}) })
	if errors.Is(localStack.err, ErrNoDocker) && !required {
		t.Skip(localStack.err)
	}
	return must(localStack.server, localStack.err)(t)
}

var backends = map[string]func(testing.TB) *Server{"embedded": openEmbedded, "moto": openMoto, "localstack": openLocalStack}

// run is a set of queues, and the sender's view of them.
type run struct {
	*Set
	jobs, dlq, forwarded queue.Queue
}

func newRun(t testing.TB, server *Server, spec Spec) run {
	t.Helper()
	set := must(server.Create(t.Context(), spec))(t)
	t.Cleanup(func() {
		if err := set.Close(); err != nil {
			t.Error(err)
		}
	})
	open := func(url string) queue.Queue {
		return must(queue.OpenSQS(t.Context(), url, queue.SQSOptions{DummyCredentials: true}))(t)
	}
	return run{set, open(set.Queue), open(set.DLQ), open(set.Forwarded)}
}

const maxReceives = 2

func onEveryBackend(t *testing.T, test func(*testing.T, run)) {
	t.Parallel()
	for name, open := range backends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRun(t, open(t), Spec{Run: t.Name(), MaxReceives: maxReceives}))
		})
	}
}

func succeed(t testing.TB, errs []error) {
	t.Helper()
	if errs != nil {
		t.Fatalf("a batch failed: %v", errs)
	}
}

func numbered(count int) []queue.Outgoing {
	batch := make([]queue.Outgoing, count)
	for i := range batch {
		batch[i].Body = fmt.Sprint("job ", i)
	}
	return batch
}

// receive gets exactly count messages, and hides them for long.
func receive(t testing.TB, q queue.Queue, count int) (messages []queue.Message) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " messages"), func() bool {
		messages = append(messages, must(q.Receive(t.Context(), min(count-len(messages), queue.MaxBatch), 5*time.Second, long))(t)...)
		return len(messages) == count
	})
	return messages
}

func receiveNothing(t testing.TB, q queue.Queue) {
	t.Helper()
	if got := must(q.Receive(t.Context(), queue.MaxBatch, time.Second, long))(t); len(got) > 0 {
		t.Fatalf("received %v, want nothing", got)
	}
}

func receipts(messages []queue.Message) (all []queue.Receipt) {
	for _, m := range messages {
		all = append(all, m.Receipt)
	}
	return all
}

func rehide(t testing.TB, q queue.Queue, timeout time.Duration, messages ...queue.Message) {
	t.Helper()
	var changes []queue.VisibilityChange
	for _, m := range messages {
		changes = append(changes, queue.VisibilityChange{Receipt: m.Receipt, Timeout: timeout})
	}
	succeed(t, q.ChangeVisibility(t.Context(), changes))
}

func wantCounts(t testing.TB, q queue.Queue, visible, inFlight, delayed int) {
	t.Helper()
	d := must(q.Describe(t.Context()))(t)
	if got, want := [3]int{d.Visible, d.InFlight, d.Delayed}, [3]int{visible, inFlight, delayed}; got != want {
		t.Fatalf("visible, in flight and delayed are %v, want %v", got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
