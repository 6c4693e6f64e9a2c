package target

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/port"
	"github.com/hookforge/hookforge/loadgen"
)

func TestStepsPassTheirCapturesOn(t *testing.T) {
	url, seen := external(t, func(w http.ResponseWriter, r request) {
		w.Header().Set("X-Token", "token-1")
		fmt.Fprintf(w, `{"data": {"n": 12345678901234567890, "id": "id of %s", "secret": "secret of %[1]s"}}`, r.field("url"))
	})
	r := setUp(t, url+`
headers: {Authorization: Bearer $token}
setup:
  - {request: POST /login, capture: {token: "header:X-Token"}}
  - {run: [echo, "a b/c"], capture: {project: .}}
topic: [{request: PUT /$project/$topic, capture: {n: data.n}}]
endpoint:
  - request: POST /hooks
    body: {tenant: $n, url: $url, tries: $max_attempts, waits: $backoff_seconds}
    capture: {endpoint_id: data.id, secret: data.secret}
publish: {request: POST /events, headers: {content-type: text/json}, body: {topic: $topic, data: $payload}}
teardown: [{request: DELETE /$project}]
`, history.Group{Count: 2, Weight: 1, Fanout: true}, oneEndpoint)

	equal(t, r.CanarySecret, "secret of http://receiver/canary")
	equal(t, r.Secrets[2], "secret of http://receiver/2?a=b&c")
	equal(t, r.EndpointIDs[1], "id of http://receiver/1?a=b&c")
	r.Publish(t.Context(), loadgen.Event{Topic: 1, Payload: []byte(`{ "a" : 1.0 }`)})
	noError(t, r.Close())

	requests := seen()
	equal(t, len(requests), 1+3+4+1+1)
	equal(t, requests[0].header.Get("Authorization"), "")
	equal(t, requests[1].header.Get("Authorization"), "Bearer token-1")
	if !regexp.MustCompile(`^PUT /a%20b%2Fc/hf_\w+_canary$`).MatchString(requests[1].line) {
		t.Error(requests[1].line)
	}
	equal(t, requests[2].body, `{"tenant":12345678901234567890,"url":"http://receiver/canary","tries":4,"waits":[1,1,1]}`)
	equal(t, requests[2].header.Get("Content-Type"), "application/json")
	equal(t, requests[8].body, `{"topic":"hf_`+identifier(r.env.Run)+`_1","data":{ "a" : 1.0 }}`)
	equal(t, requests[8].header.Get("Content-Type"), "text/json")
	equal(t, requests[9].line, "DELETE /a%20b%2Fc")
}

func TestASecretIsMadeWhereItIsFirstUsed(t *testing.T) {
	t.Setenv("FIXED", "fixed-secret")
	for text, distinct := range map[string]int{
		"secret: $FIXED\nendpoint: [{request: PUT /, body: {s: $secret}}]": 1,
		"setup: [{request: PUT /, body: {s: $secret}}]":                    1,
		"topic: [{request: PUT /, body: {s: $secret}}]":                    2,
		"endpoint: [{request: PUT /, body: {s: $secret}}]":                 4,
	} {
		url, seen := external(t, nil)
		r := setUp(t, url+publishLine+text, history.Group{Count: 3, Weight: 1, Fanout: true})
		var told []string
		for _, request := range seen() {
			told = append(told, request.field("s"))
		}
		unique := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
		equal(t, unique(append(r.Secrets, r.CanarySecret)), unique(told))
		equal(t, len(unique(told)), distinct)
	}
}

func TestManyEndpointsGetTheirOwnCaptures(t *testing.T) {
	url, _ := external(t, func(w http.ResponseWriter, r request) { fmt.Fprint(w, r.body) })
	r := setUp(t, url+publishLine+"endpoint: [{request: PUT /, body: [$url], capture: {endpoint_id: '0'}}]", history.Group{Count: 2000, Weight: 1})
	equal(t, len(r.EndpointIDs), 2000)
	for endpoint, id := range r.EndpointIDs {
		equal(t, id, fmt.Sprintf("http://receiver/%d?a=b&c", endpoint))
	}
}

func TestSetUpFailuresNameTheStepAndNoSecret(t *testing.T) {
	const key, secret = "sk-live/12345", "endpoint-secret-9"
	t.Setenv("MY_KEY", key)
	t.Setenv("EMPTY", "")
	url, _ := external(t, func(w http.ResponseWriter, r request) {
		switch _, path, _ := strings.Cut(r.line, " "); path {
		case "/ok":
			fmt.Fprintf(w, `{"data": {"secret": %q}}`, secret)
		case "/moved":
			w.Header().Set("Location", "/ok")
			w.WriteHeader(http.StatusFound)
		default:
			http.Error(w, "bad key "+r.header.Get("X-Key")+" for "+path, http.StatusUnauthorized)
		}
	})
	url += "headers: {X-Key: $MY_KEY}\n"
	closed, err := port.Reserve()
	noError(t, err)
	t.Cleanup(closed.Release)
	const good = "publish: {request: POST /ok, body: [$topic, $payload]}\n"

	for name, c := range map[string]struct{ profile, want string }{
		"missing variable":  {url + good + "command: [sh, -c, 'echo launched']\nenv: {A: $NOT_SET, B: $EMPTY}", "not set: EMPTY, NOT_SET"},
		"wrong port":        {fmt.Sprintf("url: http://127.0.0.1:%d\n", closed.Number) + good, "connection refused"},
		"not a URL":         {"url: $MY_KEY\n" + good, "url ($MY_KEY): the address is not an http://"},
		"wrong ready path":  {url + good + "ready: GET /helth\nready_within: 1h", "the sender answered 401 Unauthorized: bad key $MY_KEY for /helth"},
		"wrong key":         {url + good + "topic: [{request: PUT /ok}, {request: PUT /$MY_KEY}]", "topic step 2 (PUT /$MY_KEY): the sender answered 401 Unauthorized: bad key $MY_KEY for /$MY_KEY"},
		"redirect":          {url + good + "setup: [{request: PUT /moved}]", "setup step 1 (PUT /moved): the sender answered 302 Found, a redirect to /ok"},
		"failed capture":    {url + good + "endpoint: [{request: PUT /ok, capture: {secret: secret}}]", `endpoint step 1 (PUT /ok): capture secret: the answer has nothing at "secret": {"data": {"secret": "[redacted]"}}`},
		"failed command":    {url + good + "setup: [{run: [sh, -c, 'echo no $MY_KEY >&2; exit 3']}]", "exit status 3\n    no $MY_KEY"},
		"no such program":   {url + good + "command: [./no-such-sender]", "command (./no-such-sender): "},
		"exits at once":     {"url: http://127.0.0.1:$port\nready_within: 1h\n" + good + "command: [sh, -c, 'echo bad $MY_KEY; exit 4']", "exited (exit status 4); its last lines:\n    bad $MY_KEY"},
		"never listens":     {"url: http://127.0.0.1:$port\nready_within: 50ms\n" + good + "command: [sleep, '60']", "the sender was not ready within 50ms"},
		"refused publish":   {url + publishLine, "publish (POST /events): the sender answered 401"},
		"no event ID":       {url + "publish: {request: POST /ok, capture: {event_id: id}}", `publish (POST /ok): capture event_id: the answer has nothing at "id"`},
		"wrong status URL":  {url + good + "status: {request: GET /e/$event_id, path: s, delivered: [ok]}", "status (GET /e/$event_id): the sender answered 401"},
		"wrong status path": {url + good + "status: {request: GET /ok, path: s, delivered: [ok]}\npromises: {retry_within: 100ms}", `status (GET /ok): the answer has nothing at "s"`},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := trySetUp(t, plan(t, c.profile, DefaultSettings()))
			if err == nil {
				_, err = r.PublishCanary(t.Context(), []byte("{}"))
			}
			if err == nil {
				err = r.CheckStatus(t.Context(), "7")
			}
			err = r.known.Error(err)
			contains(t, err, c.want)
			omits(t, fmt.Sprint(err, r.output), "12345", secret, "launched")
		})
	}
}

func TestAnInterruptEndsSetUp(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	release := make(chan struct{})
	defer close(release)
	url, _ := external(t, func(http.ResponseWriter, request) {
		interrupt()
		<-release
	})
	_, err := Start(ctx, plan(t, url+publishLine+"setup: [{request: PUT /}]", DefaultSettings()), Environment{Dir: t.TempDir(), Layout: history.NewLayout([]history.Group{oneEndpoint}), URL: urlOf})
	contains(t, err, "setup step 1 (PUT /): context canceled")
}

func TestTheLogHoldsNoSecretThatWasCapturedLater(t *testing.T) {
	t.Setenv("DATABASE", "postgres://me:hunter2@db/x")
	r := setUp(t, strings.Replace(started(), "publish: {", "publish: {body: [$topic, $payload], ", 1)+`
env: {EARLY: s3cr3t-of-the-endpoint, DB: $DATABASE, PASSWORD_ALONE: hunter2}
endpoint: [{request: POST /hooks, capture: {secret: secret}}]
control: {logs: [echo, more logs]}
`)
	noError(t, r.Close())
	contains(t, r.output, "EARLY=[redacted]", "DB=$DATABASE", "more logs", "drained")
	omits(t, r.output, "s3cr3t", "hunter2")
}

func TestCommandsRunInTheProfilesFolder(t *testing.T) {
	url, _ := external(t, nil)
	path := filepath.Join(t.TempDir(), "p.yaml")
	noError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "step.sh"), []byte("#!/bin/sh\nsleep 3 &\necho \"$1|$A\"\n"), 0o700))
	noError(t, os.WriteFile(path, []byte(url+publishLine+"env: {A: $max_attempts}\nsetup: [{run: [./step.sh, 'a; $$b']}]"), 0o600))
	profile, err := Load(path)
	noError(t, err)
	plan, err := profile.Resolve(DefaultSettings())
	noError(t, err)
	r, err := trySetUp(t, plan)
	noError(t, err)
	equal(t, r.output.String(), "a; $b|4\n")
}
