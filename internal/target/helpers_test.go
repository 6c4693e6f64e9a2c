package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	gopsprocess "github.com/shirou/gopsutil/v4/process"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/loadgen"
)

// TestMain lets the test binary stand in for a sender, and for a harness that is killed.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "serve":
		serveAsSender()
	case len(os.Args) > 1 && os.Args[1] == "harness":
		actAsHarness()
	default:
		os.Exit(m.Run())
	}
}

// serveAsSender answers everything with its process ID, and prints how it was started.
func serveAsSender() {
	fmt.Println(os.Args[1:], os.Environ())
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	go func() {
		<-terminated
		time.Sleep(100 * time.Millisecond)
		fmt.Println("drained")
		syscall.Exit(0) // os.Exit would linger under the race detector
	}()
	err := http.ListenAndServe(strings.TrimPrefix(os.Args[2], "--listen="), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case bytes.Contains(body, []byte("crash")):
			fmt.Println("out of luck")
			os.Exit(7)
		case bytes.Contains(body, []byte("work")):
			for usage := (syscall.Rusage{}); usage.Utime.Nano()+usage.Stime.Nano() < int64(300*time.Millisecond); {
				_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
			}
		}
		fmt.Fprintf(w, `{"id": %d, "secret": "s3cr3t-of-the-endpoint"}`, os.Getpid())
	}))
	fmt.Println(err)
	os.Exit(1)
}

// started runs the test binary as a sender, behind a shell that does not pass signals on.
func started() string {
	return fmt.Sprintf(`
command: [sh, -c, '"$$0" serve --listen=127.0.0.1:$port; exit $$?', %q]
url: http://127.0.0.1:$port
ready_within: 1m
publish: {request: POST /events, capture: {event_id: id}}
`, os.Args[0])
}

func plan(t testing.TB, text string, settings Settings) Plan {
	t.Helper()
	profile, err := Parse("sender.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := profile.Resolve(settings)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// run is a sender that has been set up as the harness would.
type run struct {
	*Sender
	Registration
	output *lockedBuffer
	known  *redact.Secrets
}

var oneEndpoint = history.Group{Count: 1, Weight: 1}

func trySetUp(t testing.TB, plan Plan, groups ...history.Group) (r run, err error) {
	t.Helper()
	r.output, r.known = new(lockedBuffer), redact.New(plan.Profile(), redact.Document{YAML: []byte(plan.settings.Store)})
	if groups == nil {
		groups = []history.Group{oneEndpoint}
	}
	env := Environment{Run: uuid.NewString()[:13], Dir: t.TempDir(), Layout: history.NewLayout(groups), URL: urlOf, Log: r.output, Secrets: r.known}
	if plan.UsesQueues {
		server, err := queues.Open(t.Context(), queues.Embedded, queues.Options{})
		noError(t, err)
		env.Queues, err = server.Create(t.Context(), queues.Spec{Run: env.Run, MaxReceives: plan.MaxReceives})
		noError(t, err)
		t.Cleanup(func() { env.Queues.Close() })
	}
	if r.Sender, err = Start(t.Context(), plan, env); err != nil {
		return r, err
	}
	t.Cleanup(func() { r.Close() })
	r.Registration, err = r.Register(t.Context())
	return r, err
}

func urlOf(endpoint int) string {
	if endpoint == history.Canary {
		return "http://receiver/canary"
	}
	return fmt.Sprintf("http://receiver/%d?a=b&c", endpoint)
}

func setUp(t testing.TB, text string, groups ...history.Group) run {
	t.Helper()
	r, err := trySetUp(t, plan(t, text, DefaultSettings()), groups...)
	noError(t, err)
	return r
}

func (r run) send(t testing.TB, payload string) loadgen.Answer {
	return r.Publish(t.Context(), loadgen.Event{Payload: []byte(payload)})
}

func (s *Sender) Publish(ctx context.Context, event loadgen.Event) loadgen.Answer {
	api, publisher := s.Intake()
	return loadgen.Offer(ctx, api, publisher, event)
}

// request is what a fake sender was sent.
type request struct {
	line   string
	header http.Header
	body   string
}

func (r request) field(name string) string {
	var fields map[string]any
	_ = json.Unmarshal([]byte(r.body), &fields)
	return fmt.Sprint(fields[name])
}

// external starts a fake sender. It returns a profile's url line, and what the sender has been sent.
func external(t testing.TB, answer func(http.ResponseWriter, request)) (urlLine string, seen func() []request) {
	var mu sync.Mutex
	var requests []request
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := request{r.Method + " " + r.RequestURI, r.Header, string(body)}
		mu.Lock()
		requests = append(requests, got)
		mu.Unlock()
		if answer != nil {
			answer(w, got)
		}
	}))
	t.Cleanup(server.Close)
	return "url: " + server.URL + "\n", func() []request {
		mu.Lock()
		defer mu.Unlock()
		return requests[:len(requests):len(requests)]
	}
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func contains(t testing.TB, got any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("no %q in: %v", want, got)
		}
	}
}

func omits(t testing.TB, got any, unwanted ...string) {
	t.Helper()
	for _, text := range unwanted {
		if strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("%q is in: %v", text, got)
		}
	}
}

// state is a process's status, or "" once it has ended.
func state(pid string) string {
	number, err := strconv.Atoi(pid)
	if err != nil {
		return err.Error()
	}
	status, err := (&gopsprocess.Process{Pid: int32(number)}).Status()
	if err != nil || status[0] == gopsprocess.Zombie {
		return ""
	}
	return status[0]
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}
