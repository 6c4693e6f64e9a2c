package probe

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/receiver"
)

const (
	start  = "url: http://127.0.0.1:1\npublish: {request: POST /, body: {to: $url, data: $payload}}\n"
	key    = "0123456789abcdef01234567"
	second = time.Second
)

var secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))

func resolve(t *testing.T, text string) target.Plan {
	t.Helper()
	profile, err := target.Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	plan, err := profile.Resolve(settings())
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return plan
}

// complete infers a profile, which must be valid and hold each wanted text, or lack it after a !.
func complete(t *testing.T, text string, s *seen, want ...string) target.Plan {
	t.Helper()
	parsed, err := parseText([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s.own, s.passes = resolve(t, text), parsed.variables()
	got := parsed.complete(infer(s))
	for _, part := range append(want, "!"+secret) {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(got, part) == lacks {
			t.Errorf("has %q: %v, in\n%s", part, lacks, got)
		}
	}
	return resolve(t, got)
}

// tried is a delivery whose attempts got a status, with these waits between them, for as long as a run watches.
func tried(status int, waits ...time.Duration) delivery {
	d := &ledger.Delivery{Event: &ledger.Event{Publish: &history.Publish{Outcome: history.Accepted}}, Attempts: []*history.Attempt{{Status: status}}}
	for _, wait := range waits {
		if at := d.Last().Ended + wait; at < watchFor {
			d.Attempts = append(d.Attempts, &history.Attempt{Status: status, Arrived: at, Ended: at})
		}
	}
	return delivery{d, watchFor - d.Last().Ended}
}

// sender fails with these waits, each lengthened by up to a share of itself, and does not retry the final statuses.
func sender(waits []time.Duration, jitter float64, final ...int) *seen {
	s, chance := &seen{groups: map[string][]delivery{}}, rand.New(rand.NewPCG(1, 2))
	for range 50 {
		own := slices.Clone(waits)
		for i := range own {
			own[i] += time.Duration(chance.Float64() * jitter * float64(own[i]))
		}
		s.groups[failing] = append(s.groups[failing], tried(500, own...))
	}
	for _, status := range slices.Concat(successes, redirects, refusals, failures) {
		d := tried(status, waits[0])
		if status < 300 || slices.Contains(final, status) {
			d = tried(status)
		}
		s.groups[statusGroup(status)] = []delivery{d}
	}
	return s
}

func TestRetries(t *testing.T) {
	const passing = start + "command: [s, $max_attempts, $backoff_seconds]\n"
	thrice, given := []time.Duration{second, second, second}, settings().Waits()
	for name, c := range map[string]struct {
		text string
		seen *seen
		want []string
	}{
		"fixed":        {start, sender(thrice, 0), []string{"max_attempts: 4 #", "backoff: [800ms] #", "# jitter: no", "retry_within: 6s", "!WARNING"}},
		"jitter":       {start, sender(thrice, 0.5), []string{"jitter: true"}},
		"follows":      {passing, sender(given, 0.1), []string{"max_attempts: $max_attempts", "backoff: $backoff_seconds", "!WARNING"}},
		"a lookalike":  {start, sender(given, 0), []string{"max_attempts: 6 #", "!$backoff_seconds"}},
		"one too many": {passing, sender(append(slices.Clone(given), 2*second), 0), []string{"WARNING: it made 7 attempts", "!\n  max_attempts"}},
		"own waits":    {passing, sender(slices.Repeat(thrice[:1], 5), 0), []string{"WARNING: it does not keep to $backoff_seconds", "!\n  backoff"}},
		"endless":      {start, sender(slices.Repeat(thrice, 30), 0), []string{"max_attempts: unlimited # a guess"}},
		"minutes":      {start, sender([]time.Duration{time.Minute}, 0), []string{"add hurry", "# permanent: could not tell", "!\n  retry_within", "!is not retried:"}},
		"5s, then 5m":  {start, sender([]time.Duration{5 * second, 5 * time.Minute}, 0), []string{"add hurry", "at least 2", "backoff: [4s]", "!\n  retry_within"}},
		"hurried":      {start + "hurry: [{request: POST /now}]\n", sender(thrice, 0.5), []string{"max_attempts: 4 #", "!\n  backoff", "!\n  jitter"}},
		"at once":      {start, sender([]time.Duration{time.Millisecond, second}, 0), []string{"WARNING: a failed attempt is retried at once", "!\n  backoff"}},
		"every 4xx":    {start, sender(thrice, 0, append([]int{503}, refusals...)...), []string{`permanent: [4xx, "!408", "!429"]`, "is not retried: 408, 429, 503"}},
		"a few 4xx":    {start, sender(thrice, 0, 400, 410), []string{"permanent: [400, 410]", "!WARNING"}},
		"contradicted": {start + "promises: {max_attempts: 9, backoff: [10s], permanent: [404], jitter: true}\n", sender(thrice, 0), []string{
			"max_attempts: 9\n", "# max_attempts is kept", "# backoff is kept", "# permanent is kept", "# jitter is kept"}},
		"confirmed": {start + "promises: {max_attempts: 4, backoff: [1s], retry_within: 3s}\n", sender(thrice, 0), []string{"!is kept"}},
	} {
		t.Run(name, func(t *testing.T) { complete(t, c.text, c.seen, c.want...) })
	}
}

func TestBackoffIsNeverAboveTheLowEndOfJitter(t *testing.T) {
	low := []time.Duration{second / 2, second, 2 * second}
	for _, jitter := range []float64{0, 0.1, 1, 3} {
		promised := complete(t, start, sender(low, jitter)).Promises
		for i, wait := range low {
			if got := promised.LeastBackoff(i+1, i+1); got > wait {
				t.Errorf("jitter %v, retry %d: %v is promised, and %v is possible", jitter, i+1, got, wait)
			}
		}
	}
}

func TestABusyMachineIsNotJitter(t *testing.T) {
	s := sender([]time.Duration{second, second}, 0.2)
	for i, d := range s.groups[failing] {
		d.Event.Scheduled -= time.Duration(i) * 4 * time.Millisecond
	}
	complete(t, start, s, "# jitter: could not tell")
}

func TestRetryWithinCoversRecoveryFromAKill(t *testing.T) {
	s, d := sender([]time.Duration{second, second}, 0), tried(0, 40*second)
	d.Attempts[0].HungUp, d.Taken = true, d.Last()
	s.groups[killed] = []delivery{d}
	complete(t, start, s, "retry_within: 1m24s", "--set drain=")
	s.groups[killed] = []delivery{tried(0)}
	complete(t, start, s, "retry_within: 6s", "WARNING: after a kill, 1 accepted event was not delivered")
}

func TestBugsAreWarnedOfAndLeftForTheSuiteToFail(t *testing.T) {
	s := sender([]time.Duration{second, second}, 0)
	s.groups[statusGroup(202)] = []delivery{tried(202, second)}
	s.groups[statusGroup(302)][0].Follows = []*history.Attempt{{Payload: history.Missing}}
	s.groups[waits429], s.groups[waits503], s.groups[waitDate] = []delivery{tried(429, askToWait)}, []delivery{tried(503, askToWait)}, []delivery{tried(429, second)}
	s.groups["expired"], s.groups[hanging] = []delivery{tried(200)}, []delivery{tried(0)}
	s.groups["expired"][0].Attempts[0].Form = history.NoContentType
	promised := complete(t, start+"command: [s, $timeout_seconds]\n", s,
		"a success is retried: 202", "without the body", "not as a date", "should be refused: expired", "no timeout", "no Content-Type").Promises
	if !promised.NoRedirects || !promised.RetryAfter || !promised.VerifiesTLS || promised.Timeout == 0 {
		t.Errorf("the suite would pass it: %+v", promised)
	}
}

// requests has three events, each tried twice. In a body, PAYLOAD and ID stand for the event's.
func requests(body string, headers func(h http.Header, id, body string, attempt int)) *seen {
	s := &seen{}
	for n := range 6 {
		e := event{marker: fmt.Sprint("r-", n/2), published: fmt.Sprint("e", n/2)}
		text := []byte(strings.NewReplacer("PAYLOAD", `{"hookforge":"`+e.marker+`","id":"p`+e.marker+`"}`, "ID", e.published).Replace(body))
		r := request{Request: receiver.Request{Header: http.Header{}, Wire: text, Body: text, JSON: text}, secret: secret, events: []event{e}}
		headers(r.Header, e.published, string(text), n%2)
		s.requests = append(s.requests, r)
	}
	return s
}

func TestID(t *testing.T) {
	none := func(http.Header, string, string, int) {}
	for want, s := range map[string]*seen{
		"id_path: meta.ref #":    requests(`{"meta":{"ref":"ID"},"trace_id":"tID","data":PAYLOAD}`, none),
		"id_path: id #":          requests(`{"events":[{"id":"x","data":{"hookforge":"r-10"}},{"id":"ID","data":PAYLOAD}]}`, none),
		"id_path: line #":        requests(`{"line":"x"}`+"\n"+`{"line":"ID","data":PAYLOAD}`, none),
		"# id_header: could not": requests(`{"created":"tID","app_id":"a","data":PAYLOAD}`, none),
		"id_header: X-Trace-Id #": requests("PAYLOAD", func(h http.Header, id, _ string, attempt int) {
			h.Set("X-Request-Id", fmt.Sprint(id, attempt))
			h.Set("X-Trace-Id", "t"+id)
		}),
		"WARNING: the ID in X-Ref changes": requests("PAYLOAD", func(h http.Header, id, _ string, attempt int) {
			h.Set("X-Ref", id+strings.Repeat("x", attempt))
		}),
	} {
		complete(t, start, s, want)
	}
}

func TestSignature(t *testing.T) {
	mac := func(h func() hash.Hash, key, text string) []byte {
		m := hmac.New(h, []byte(key))
		m.Write([]byte(text))
		return m.Sum(nil)
	}
	now, b64 := fmt.Sprint(time.Now().Unix()), base64.StdEncoding.EncodeToString
	for want, sign := range map[string]func(h http.Header, id, body string, attempt int){
		"signature: standard-webhooks #": func(h http.Header, id, body string, _ int) {
			h.Set("Webhook-Id", id)
			h.Set("Webhook-Timestamp", now)
			h.Set("Webhook-Signature", "v1,"+b64(mac(sha256.New, key, id+"."+now+"."+body)))
		},
		`signed: "$timestamp,$body"`: func(h http.Header, _, body string, _ int) {
			h.Set("X-Sig", "t="+now+",v1="+hex.EncodeToString(mac(sha256.New, secret, now+","+body)))
		},
		"algorithm: sha1": func(h http.Header, _, body string, _ int) {
			h.Set("X-Sig", "sha1="+hex.EncodeToString(mac(sha1.New, secret, body)))
		},
		`signed: "$body|$timestamp|${id}"`: func(h http.Header, id, body string, _ int) {
			h.Set("X-At", now+"123")
			h.Set("X-Sig", b64(mac(sha512.New, key, body+"|"+now+"123|"+id)))
		},
		"could not tell: X-Sig looks like one": func(h http.Header, _, body string, _ int) {
			h.Set("Authorization", "Bearer "+strings.Repeat("ab", 32))
			h.Set("X-Sig", hex.EncodeToString(mac(sha256.New, "another", body)))
		},
		"WARNING: the signature of 3 in 6": func(h http.Header, _, body string, attempt int) {
			h.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac(sha256.New, secret, body[attempt:])))
		},
	} {
		s := requests(`{"id":"ID","data":PAYLOAD}`, sign)
		scheme, r := complete(t, start, s, want).Delivery.Signature, s.requests[0]
		if scheme != nil && scheme.Verify(secret, r.Header, "e0", r.Wire) != nil {
			t.Errorf("%s: the scheme that was printed does not verify", want)
		}
	}
	unsigned := requests("PAYLOAD", func(http.Header, string, string, int) {})
	complete(t, start+"delivery: {signature: slack}\n", unsigned, "signature: slack\n", "# signature is kept")
}

func TestTheAuthorsTextIsKept(t *testing.T) {
	for name, c := range map[string]struct{ text, kept string }{
		"plain":  {"# mine\n\n" + start + "# last", "# mine\n\n" + start + "# last\n"},
		"block":  {"promises:\n    # why\n    timeout:   5s # ours\n\n# next\n" + start, "promises:\n    # why\n    timeout:   5s # ours\n    max_attempts: 3"},
		"braces": {"promises: {timeout: 5s,\n  jitter: false} # ours\n\n# next\n" + start, "promises: # ours\n  timeout: 5s\n  jitter: false\n"},
		"empty":  {"promises: {} # ours\n" + start, "promises: # ours\n"},
		"json":   {`{"url": "http://127.0.0.1:1", "publish": {"request": "POST /", "body": {"to": "$url", "data": "$payload"}}}`, "POST /"},
		"marked": {"---\r\n" + start + "...\r\n", start},
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{c.kept}
			if strings.Contains(c.text, "# next") {
				want = append(want, "\n\n# next\n"+start)
			}
			if got := complete(t, c.text, sender([]time.Duration{second, second}, 0), want...); got.Promises.MaxAttempts != 3 {
				t.Errorf("%+v", got.Promises)
			}
		})
	}
}

func TestASecondProbeRepeatsNoCommentAndKeepsNoOldWarning(t *testing.T) {
	found := infer(sender([]time.Duration{second, second}, 0))
	again := func(profile string) string {
		text, err := parseText([]byte(profile))
		if err != nil {
			t.Fatal(err)
		}
		return text.complete(found)
	}
	once := again(start + "delivery: {id_header: X-Id}\n")
	if twice := again(once + "# WARNING: of a bug that has been fixed\n"); strings.Count(twice, "# timeout:") != 1 || strings.Contains(twice, "WARNING") {
		t.Errorf("once:\n%s\ntwice:\n%s", once, twice)
	}
}
