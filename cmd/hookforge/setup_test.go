package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report"
)

const (
	rightKey    = "right-key-4f9a1c"
	wrongKey    = "wrong-key-77d2be"
	madeSecret  = "made-by-the-sender-0b3e"
	closedPort  = "http://127.0.0.1:1"
	fewEvents   = "load: [{burst: 4}]\n"
	pushProfile = `
url: URL
headers: {Authorization: Bearer $SENDER_KEY}
endpoint: [{request: POST /hooks, body: {topic: $topic, url: $url}, capture: {secret: data.secret}}]
publish: {request: POST /events, body: {topic: $topic, data: $payload}}
promises: {retry_within: 1s}
`
)

// pushSender is an external sender that makes one attempt, in an envelope, before it answers a publish.
type pushSender struct {
	urls   sync.Map
	roots  *x509.CertPool
	client *http.Client
}

func startPushSender(t *testing.T) (url string) {
	s := &pushSender{roots: x509.NewCertPool()}
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: s.roots}}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *pushSender) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Topic, URL, CA string
		Data           json.RawMessage
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	switch key := r.Header.Get("Authorization"); {
	case key != "Bearer "+rightKey:
		http.Error(w, "no account for "+key, http.StatusUnauthorized)
	case r.URL.Path == "/trust":
		authority, _ := os.ReadFile(body.CA)
		s.roots.AppendCertsFromPEM(authority)
	case r.URL.Path == "/hooks":
		s.urls.Store(body.Topic, body.URL)
		fmt.Fprintf(w, `{"data": {"secret": %q}}`, madeSecret)
	case r.URL.Path == "/events":
		url, _ := s.urls.Load(body.Topic)
		envelope := fmt.Appendf(nil, `{"id": "%x", "data": %s}`, body.Data[:min(len(body.Data), 40)], body.Data)
		if answer, err := s.client.Post(url.(string), "application/json", bytes.NewReader(envelope)); err == nil {
			answer.Body.Close()
		}
	case strings.HasPrefix(r.URL.Path, "/events/7b"):
		fmt.Fprint(w, `{"status": "SENT"}`)
	default:
		http.Error(w, "no such route", http.StatusNotFound)
	}
}

// against makes a trial of a new pushSender, with its profile changed by pairs of old and new text.
func against(t *testing.T, key string, changes ...string) *trial {
	profile := strings.Replace(strings.NewReplacer(changes...).Replace(pushProfile), "URL", startPushSender(t), 1)
	r := newTrial(t, fewEvents, "--target", "sender.yaml")
	r.Env = append(os.Environ(), "SENDER_KEY="+key)
	if err := os.WriteFile(filepath.Join(r.Dir, "sender.yaml"), []byte(profile), 0o644); err != nil {
		t.Fatal(err)
	}
	return r
}

// written is all that the command printed or left behind, the history unpacked.
func (r *trial) written() string {
	r.t.Helper()
	text := r.output.String()
	unpack, _ := zstd.NewReader(nil)
	defer unpack.Close()
	err := filepath.WalkDir(r.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err == nil && entry.Name() == history.FileName {
			content, err = unpack.DecodeAll(content, nil)
		}
		text += string(content)
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return text
}

func TestASetUpMistakeExits2AndIsNeverLoss(t *testing.T) {
	const firstStep = `endpoint step 1 \(POST /hooks\): `
	mistakes := map[string]struct {
		key     string
		changes []string
		want    string
	}{
		"wrong port":       {rightKey, []string{"URL", closedPort}, `url \(http://127.0.0.1:1\).*refused`},
		"wrong path":       {rightKey, []string{"URL", "URL/v2"}, firstStep + `the sender answered 404 Not Found: no such route`},
		"wrong key":        {wrongKey, nil, firstStep + `the sender answered 401 Unauthorized: no account for Bearer \$SENDER_KEY`},
		"missing variable": {"", nil, `not set: SENDER_KEY`},
		"failed capture":   {rightKey, []string{"data.secret", "secret"}, firstStep + `capture secret: the answer has nothing at "secret": {"data"`},
		"unreachable receiver": {rightKey, []string{"url: $url", "unused: $url, url: " + closedPort},
			`the canary event was accepted, but did not arrive within 10s at http://127.0.0.1:\d+/\w+/canary.*receiver section`},
		"no $url":            {rightKey, []string{", url: $url", ""}, `never tells the sender where to deliver`},
		"misspelt DLQ":       {rightKey, []string{"promises", "dead: {queue: deda}\npromises"}, `dead \(queue deda\): there is no queue "deda" on embedded`},
		"untrusted receiver": {rightKey, []string{"promises", "receiver: {tls: auto}\npromises"}, `canary.*TLS handshake failed.*\$ca`},
		"one subscription": {rightKey, []string{"url: $url", "url: $first", // every topic leads to the canary's URL
			"endpoint: [", "endpoint: [{run: [sh, -c, 'echo $url >> $dir/urls; head -1 $dir/urls'], capture: {first: .}}, "},
			`no canary event reached endpoint 0, in group default, within 10s`},
		"hurry fails":     {rightKey, []string{"promises", "hurry: [{request: POST /now}]\npromises"}, `hurry step 1 \(POST /now\): the sender answered 404`},
		"misspelt list":   {rightKey, []string{"promises", "dead: {request: GET /deda}\npromises"}, `dead \(GET /deda\): the sender answered 404`},
		"payload dropped": {rightKey, []string{"data: $payload", "data: {}, other: $payload"}, `canary.*without the payload`},
	}
	trials := map[string]*trial{}
	for name, mistake := range mistakes { // side by side, since the canary's wait is most of the time
		trials[name] = against(t, mistake.key, mistake.changes...).start()
	}
	for name, r := range trials {
		code, said := codeOf(r.Wait()), strings.Join(strings.Fields(r.output.String()), " ")
		if code != 2 || !regexp.MustCompile(mistakes[name].want).MatchString(said) {
			t.Errorf("%s: exit %d, want 2 and %s\n%s", name, code, mistakes[name].want, &r.output)
		}
		failures, _ := os.ReadFile(filepath.Join(r.dir, report.FailuresFile))
		if regexp.MustCompile(`\b(lost|loss)\b`).MatchString(said + string(failures)) {
			t.Errorf("%s is told as loss:\n%s\n%s", name, &r.output, failures)
		}
		if secret := regexp.MustCompile(rightKey + "|" + wrongKey + "|" + madeSecret).FindString(r.written()); secret != "" {
			t.Errorf("%s: %s was written out", name, secret)
		}
	}
}

func TestASuiteStopsWhenEverySetUpFails(t *testing.T) {
	r := against(t, wrongKey)
	r.Args = slices.Insert(r.Args, 2, "steady", "burst", "large-payloads")
	code := codeOf(r.start().Wait())
	if runs, _ := report.ReadSuite(filepath.Dir(r.dir)); code != 2 || len(runs) != 2 || !strings.Contains(r.output.String(), "2 scenarios were not run") {
		t.Errorf("exit %d after %d runs\n%s", code, len(runs), &r.output)
	}
}

func TestTLSAnEnvelopeAndAStatusByTheDeliveredID(t *testing.T) {
	r := against(t, rightKey, "promises", `receiver: {tls: auto}
setup: [{request: POST /trust, body: {ca: $ca}}]
delivery: {id_path: id, payload_path: data}
status: {request: GET /events/$event_id, path: status, delivered: [SENT]}
promises`)
	code, summary := r.start().finish()
	var passed []string
	for _, c := range summary.Checks {
		if c.Verdict == "pass" {
			passed = append(passed, c.Name)
		}
	}
	if got := strings.Join(passed, " "); code != 0 || summary.Metrics.Delivered != 4 ||
		got != "accepts no-loss no-phantom payload-intact stable-id success-is-final status-agrees well-formed no-leak" {
		t.Errorf("exit %d, passed %s\n%s", code, got, &r.output)
	}
}

func TestADrainLimitThatShortensTheWatchIsNoted(t *testing.T) {
	r := against(t, rightKey, "promises: {retry_within: 1s}", "delivery: {payload_path: data}\npromises: {retry_within: 1h}")
	r.Args = append(r.Args, "--set", "drain=1s")
	r.start().finish()
	if !strings.Contains(r.output.String(), "the drain limit of 1s ended the watch for late repeats") {
		t.Error(r.output.String())
	}
}

func TestTheReferenceServiceOnItsOwnQueue(t *testing.T) {
	r := newTrial(t, fewEvents+"drain: 5s", "--target", "alone.yaml")
	profile := `
reference: true
command: [$hookforge, serve, "--listen=127.0.0.1:$port"]
env: {HOOKFORGE_API_KEY: $api_key}
url: http://127.0.0.1:$port
headers: {Authorization: Bearer $api_key}
ready_within: 1m
endpoint: [{request: POST /v1/endpoints, body: {url: $url, eventTypes: [$topic]}}]
publish: {request: POST /v1/events, body: {type: $topic, payload: $payload}}`
	if err := os.WriteFile(filepath.Join(r.Dir, "alone.yaml"), []byte(profile), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, summary := r.start().finish(); summary.Metrics.Delivered != 4 {
		t.Error(r.output.String())
	}
}
