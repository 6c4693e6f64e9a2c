package proof

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/testenv"
)

// unfair is a real run on which it is easy to fail a correct sender, or to pass one that has shown nothing.
type unfair struct {
	scenario string   // a built-in one
	sets     []string // changes to it
	profile  string   // by default, the reference service's
	verdict  check.Verdict
	says     string
}

// starved runs a program for a moment every two seconds, once it has started.
const starved = `command: [sh, -c, '"$$@" & sleep 1; while kill -STOP $$!; do sleep 2.1; kill -CONT $$!; sleep 0.03; done', sh, `

func TestE2EUnfairRunsGetFairVerdicts(t *testing.T) {
	b, hookforge := newBench(t), build(t, "../../cmd/hookforge")
	profile := func(plants string, edits ...string) string {
		return strings.NewReplacer(edits...).Replace(fmt.Sprintf(profileFormat, b.sender, plants))
	}
	const few, once = "load=[{rate: 20/s, for: 1s}]", "endpoints=[{rules: [{attempts: 1, status: 500}]}]"
	var asked atomic.Bool
	hangs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Swap(true) { // but for the canary's
			<-t.Context().Done()
		}
		fmt.Fprint(w, `{"state": "delivered"}`)
	}))
	t.Cleanup(hangs.Close)
	var runs sync.WaitGroup
	for name, u := range map[string]unfair{
		"a backlog at the drain limit": {"steady", []string{"load=[{burst: 100}]", "endpoints=[{count: 100, rules: [{delay: 1s}]}]", "service.concurrency=2", "drain=25s"},
			"", check.Inconclusive, "may still have been working"},
		"a queue that is full of waiting retries": {"steady", []string{few, "endpoints=[{name: a}, {name: b, rules: [{attempts: 1, status: 503, retry_after: 40s}]}]",
			"queue.in_flight_limit=2", "drain=25s", "expect=[]"}, "", check.Inconclusive, "may still have been working"},
		"a retry after a minute that nobody promised": {"steady", []string{few, once, "service.backoff=[1m]", "drain=38s", "expect=[lost == 0]"},
			profile("[]", "  retry_within: 5s\n", "", "  backoff: $backoff_seconds\n", ""), check.Inconclusive, "promises.retry_within"},
		"a sender that is short of CPU":   {"connection-faults", []string{"load=[{rate: 200/s, for: 3s}]", "drain=40s"}, profile("[]", "command: [", starved), check.Inconclusive, "the sender was too slow"},
		"a rate limit that was asked for": {"steady", []string{"load=[{rate: 100/s, for: 2s}]", "service.rate_limit=20/s"}, "", check.Pass, ""},
		"a stop between requests": {"steady", []string{few, once, "service.backoff=[3s]", "chaos=[{at: 2s, service: stop}]", "expect=[]"},
			"", check.Inconclusive, "met no open request"},
		"a command that does nothing": {"steady", []string{few, "endpoints=[{rules: [{delay: 200ms}]}]", "chaos=[{at: 500ms, run: ['true']}]"},
			"", check.Pass, "nothing was seen to happen"},
		"a sender that tries a certificate when it registers it": {"untrusted-certificate", nil,
			profile("[]", "endpoint:\n", "endpoint:\n  - {run: [curl, -sS, --noproxy, '*', $url]}\n"), check.Skipped, "does not even register"},
		"Retry-After without the promise": {"rate-limited-429", nil, profile("[]", "  retry_after: true\n", ""), check.Skipped, "promises.retry_after"},
		"requests that are left open": {"steady", []string{few, "endpoints=[{rules: [{fault: drip}]}]", "service.timeout=1m", "drain=3s"},
			profile("[]", "status: {", "# status: {"), check.Pass, "still had 20 requests open"},
		"events at the canary's URL": {"steady", []string{few, "endpoints=[{}]"}, profile("[]", "{topic: $topic,", `{topic: all, ignored: $topic,`, "/topics/$topic", "/topics/all?ignored=$topic"),
			check.Fail, "it reached the canary's endpoint"},
		"a status call that hangs": {"steady", []string{few, "drain=8s"}, profile("[]", "GET /deliveries/", "GET "+hangs.URL+"/", "retry_within: 5s", "retry_within: 65m"),
			check.Inconclusive, "the status call failed"},
		"statuses that may take an hour": {"steady", []string{few, "drain=4s"}, profile(`[{"Bug": "hides-success", "Event": -1}]`, "retry_within: 5s", "retry_within: 65m"),
			check.Inconclusive, "retry_within to catch up"},
	} {
		runs.Go(func() {
			t.Run(name, func(t *testing.T) {
				b.awaitTurn()
				outcome := u.run(t, b.queues, hookforge)
				said := strings.Join(outcome.Reasons, "\n")
				wrong := outcome.Verdict != u.verdict || !strings.Contains(said, u.says)
				if l := outcome.Ledger; wrong && outcome.Verdict == check.Inconclusive && l.Stalled(0, l.Now) > l.Now/starvedShare {
					testenv.Missing(t, "this machine is too busy to tell: "+said)
				} else if wrong {
					t.Errorf("got %s, want %s with %q:\n%s", outcome.Verdict, u.verdict, u.says, said)
				}
			})
		})
	}
	runs.Wait()
}

func (u unfair) run(t *testing.T, server *queues.Server, hookforge string) harness.Outcome {
	profile, err := target.Load(target.Default)
	if u.profile != "" {
		profile, err = target.Parse("sender.yaml", []byte(u.profile))
	}
	if err != nil {
		t.Fatal(err)
	}
	s := load(t, u.scenario, u.sets...)
	outcome, err := harness.Run(t.Context(), harness.Options{
		Scenario: s, Profile: profile, Queues: server, Dir: filepath.Join(t.ArtifactDir(), "run"), Shared: true, Executable: hookforge,
	})
	if err != nil {
		t.Fatal(err)
	}
	const lastPublish = 15 * time.Second
	if l := outcome.Ledger; l.Now > l.Header.LoadEnds+time.Duration(s.Drain)+lastPublish {
		t.Errorf("the run took %v, with a drain of %v", l.Now, s.Drain)
	}
	return outcome
}

func TestE2EASlowQueueThatFilesAnsweredJobsIsNotTheSendersFault(t *testing.T) {
	moto, err := url.Parse(testenv.Moto(t))
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(moto)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".DeleteMessageBatch") {
			time.Sleep(8 * time.Second)
		}
		proxy.ServeHTTP(w, r)
	}))
	defer slow.Close()
	backend, err := queues.ParseBackend(slow.URL)
	if err != nil {
		t.Fatal(err)
	}
	server, err := queues.Open(t.Context(), backend, queues.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()

	outcome := unfair{scenario: "steady", sets: []string{"load=[{burst: 3}]"}, profile: fmt.Sprintf(statelessProfile, build(t, "./testdata/stateless"), "1s")}.run(t, server, "")
	if said := strings.Join(outcome.Reasons, "\n"); outcome.Verdict != check.Inconclusive || !strings.Contains(said, "the queue was slow") || *outcome.All.DLQ == 0 {
		t.Errorf("%s, with %d dead letters:\n%s", outcome.Verdict, *outcome.All.DLQ, said)
	}
}
