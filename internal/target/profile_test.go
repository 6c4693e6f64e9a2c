package target

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/scenarios"
)

const (
	urlLine     = "url: http://127.0.0.1:1\n"
	publishLine = "publish: {request: POST /events, body: {topic: $topic, data: $payload}}\n"
	minimal     = urlLine + publishLine
)

func TestMistakesHaveAPlaceAndACause(t *testing.T) {
	for text, want := range map[string]string{
		urlLine:                                           "a profile needs publish",
		publishLine:                                       "1:20: publish.request: the profile has no url to put before /events",
		"url: localhost:80\n" + publishLine:               "1:6: url: it must start with http://",
		urlLine + "publish: {request: /e}":                "publish.request: write a method and a path",
		urlLine + "publish: {request: POTS /e}":           `did you mean "POST"`,
		urlLine + "publish: {body: $payload}":             "publish has either request or queue",
		urlLine + "publish: {request: POST /e, body: {}}": "publish.body: it must hold $payload",
		urlLine + `publish: {request: POST /e, body: '{"a": $payload}'}`:              "leave out the quotes",
		urlLine + "publish: {request: POST /e, body: [$paylod]}":                      `2:35: publish.body: unknown variable "$paylod": did you mean "$payload"`,
		urlLine + "publish: {request: POST /e, capture: {other: id}}":                 "a publish captures only event_id",
		urlLine + "publish: {request: POST /e}\nendpoint: [{request: PUT /h}]":        "nothing here tells the sender which endpoint",
		minimal + "setup: [{request: PUT /t/$topic}]":                                 "3:19: setup.0.request: $topic has no value here",
		minimal + "topic: [{request: PUT /t, body: [$url]}]":                          "$url has no value here",
		minimal + "teardown: [{run: [rm, $t]}]\ntopic: [{run: [x], capture: {t: .}}]": "teardown.0.run.1: $t has no value here",
		minimal + "setup: [{request: PUT /$token, capture: {token: t}}]":              `unknown variable "$token"`,
		minimal + "setup: [{request: PUT /t, run: [x]}]":                              "either request or run",
		minimal + "setup: [{run: [x], capture: {port: p}}]":                           "$port is set by the harness",
		minimal + "setup: [{run: [x], capture: {t: $.data}}]":                         "without a $",
		minimal + "command: ./sender --port 80":                                       "command: expected a list",
		minimal + "command: [x, 5$]":                                                  "command.1: a $ must be followed",
		minimal + "env: {CA: $ca}\nreceiver: {tls: {cert: a, key: b}}":                "$ca has not signed the certificate",
		minimal + "env: {K: $api_key}":                                                "unknown variable",
		minimal + "control: {kill: {run: [x]}}":                                       "give both run and undo",
		minimal + "receiver: {listen: '0.0.0.0:80'}":                                  "each run takes free ports",
		minimal + "status: {request: GET /e}":                                         "give request, path and delivered",
		minimal + "promises: {permanent: [2xx]}":                                      "promises.permanent.0",
		minimal + "promises: {max_attempts: $attempts}":                               "or $max_attempts",
		minimal + "known_failures: [redirect/no-los]":                                 `did you mean "no-loss"`,
		minimal + "known_failures: [no-loss]":                                         "write scenario/check",
	} {
		_, err := Parse("sender.yaml", []byte(text))
		contains(t, err, "sender.yaml:", want)
	}
}

func TestEveryShippedProfileResolves(t *testing.T) {
	examples, err := filepath.Glob("../../examples/*/*.yaml")
	noError(t, err)
	examples = slices.DeleteFunc(examples, func(path string) bool { return filepath.Base(path) == "compose.yaml" })
	if len(examples) == 0 {
		t.Fatal("no example was found")
	}
	for _, name := range append(scenarios.Targets.Names(), examples...) {
		profile, err := Load(name)
		noError(t, err)
		_, err = profile.Resolve(DefaultSettings())
		noError(t, err)
	}
}

func TestLoad(t *testing.T) {
	profile, err := Load("")
	noError(t, err)
	equal(t, profile.Name, Default)
	_, err = Load("outpots")
	contains(t, err, `did you mean "outpost"`)

	dir, text := t.TempDir(), minimal+"headers: {X-Key: $MY_KEY}\nreceiver: {tls: {cert: c.pem, key: /k.pem}}\n"
	noError(t, os.WriteFile(filepath.Join(dir, "mine.yml"), []byte(text), 0o600))
	profile, err = Load(filepath.Join(dir, "mine.yml"))
	noError(t, err)
	equal(t, []string{profile.Name, profile.Dir}, []string{"mine", dir})
	equal(t, profile.Variables(), []string{"MY_KEY"})
	plan, err := profile.Resolve(DefaultSettings())
	noError(t, err)
	equal(t, []string{plan.Receiver.TLS.Cert, plan.Receiver.TLS.Key}, []string{filepath.Join(dir, "c.pem"), "/k.pem"})
}

func TestPromises(t *testing.T) {
	settings := DefaultSettings()
	settings.MaxAttempts, settings.Backoff = 6, []units.Duration{units.Duration(time.Second), units.Duration(9 * time.Second)}
	waits := []time.Duration{time.Second, 9 * time.Second}
	for text, want := range map[string]history.Promises{
		"{}": {RetryWithin: 30 * time.Second, Assumed: true},
		"{max_attempts: $max_attempts, timeout: $timeout_seconds, backoff: $backoff_seconds, retry_within: 10s}": {
			MaxAttempts: 6, Timeout: 2 * time.Second, Backoff: waits, RetryWithin: 18 * time.Second}, // twice the scenario's longest wait
		"{max_attempts: unlimited, order: endpoint, jitter: true, verifies_tls: true, changes_within: 1m, backoff: [1m]}": {
			Unlimited: true, Ordered: true, Jitter: true, VerifiesTLS: true, ChangesWithin: time.Minute, Backoff: []time.Duration{time.Minute}, RetryWithin: 30 * time.Second, Assumed: true},
		"{max_attempts: 2, timeout: 5s, backoff: [1s, 9s], follows_redirects: false, permanent: ['!404', 404, 410, 501]}": {
			MaxAttempts: 2, Timeout: 5 * time.Second, Backoff: waits, NoRedirects: true, Permanent: []int{410, 501}, RetryWithin: 30 * time.Second, Assumed: true},
	} {
		want.ChangesWithin = cmp.Or(want.ChangesWithin, 5*time.Second)
		equal(t, plan(t, minimal+"promises: "+text, settings).Promises, want)
	}
	profile, err := Parse("sender.yaml", []byte(minimal+"promises: {backoff: [1s, 9s], retry_within: 9s}"))
	noError(t, err)
	_, err = profile.Resolve(settings)
	contains(t, err, "sender.yaml:3:45: promises.retry_within: 9s is not above the longest backoff, 9s")
}

func TestReferenceFollowsTheSettings(t *testing.T) {
	settings := DefaultSettings()
	settings.MaxAttempts, settings.Replicas, settings.RateLimit = 7, 3, 50
	profile, err := Load(Default)
	noError(t, err)
	plan, err := profile.Resolve(settings)
	noError(t, err)
	equal(t, plan.flags, []string{"--timeout=2s", "--max-attempts=7", "--backoff=1s", "--lease=3s", "--allow-network=127.0.0.0/8,::1/128", "--rate-limit=50/s"})
	equal(t, []int{plan.MaxReceives, plan.Promises.MaxAttempts, plan.Replicas, len(plan.Promises.Permanent)}, []int{7, 7, 3, 98})
	omits(t, plan.Promises.Permanent, "408", "429", "500", "302")
	equal(t, plan.Sees, history.Sees{Signature: true, ID: true, Dead: true, Status: true, StatusDead: true})
	equal(t, plan.StatusPerEndpoint, true)
	for need := range needs {
		equal(t, plan.Lacks([]Need{need}) == "", need != "order" && need != NeedLinks)
	}
}

func TestLacks(t *testing.T) {
	bare := plan(t, minimal, DefaultSettings())
	for need := range needs {
		equal(t, strings.HasPrefix(bare.Lacks([]Need{need}), "it needs "), need != "parallel") // which only a promise takes away
	}
	for text, want := range map[string][]Need{
		minimal + "command: [x]":                           {"kill", "pause", "stop"},
		minimal + "control: {kill: {run: [x], undo: [y]}}": {"kill"},
		minimal + "dead: {queue: $dlq}":                    {NeedDead},
		minimal + "env: {Q: $queue}":                       {NeedQueue},
		minimal + "endpoint: [{request: PUT /h}]":          {NeedFanout},
		urlLine + "endpoint: [{request: PUT /h, capture: {h: id}}]\npublish: {request: POST /h/$h}": nil,
	} {
		var met []Need
		for _, name := range Need("").Choices() {
			if plan(t, text, DefaultSettings()).Lacks([]Need{Need(name)}) == "" && name != "parallel" {
				met = append(met, Need(name))
			}
		}
		equal(t, met, want)
	}
}

func TestKnownFailures(t *testing.T) {
	plan := plan(t, minimal+"known_failures: [a/no-loss, b/backoff, a/expect, '*/stable-id']", DefaultSettings())
	equal(t, plan.KnownFailures("a"), []string{"no-loss", "expect", "stable-id"})
	equal(t, plan.KnownFailures("c"), []string{"stable-id"})
}

func TestSettingsMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"{store: sqllite}":                      `did you mean "sqlite"`,
		"{store: 'mysql://me:hunter2@db/x'}":    "store: use sqlite, memory, a postgres:// URL",
		"{store: 'postgres://me:hunter2%@db/'}": "store: use sqlite",
		"{store: memory, replicas: 2}":          "cannot share a store in memory",
		"{replicas: 0}":                         "replicas: use 1 to 64",
		"{max_attempts: 1001}":                  "max_attempts: use 1 to 1000",
		"{backoff: []}":                         "backoff: give at least one wait",
		"{lease: 10ms}":                         "lease: it must be at least 1s",
		"{allow_network: [lan]}":                "allow_network.0",
	} {
		file, err := yamlfile.Parse("s.yaml", []byte(text))
		noError(t, err)
		err = file.Decode(new(DefaultSettings()))
		contains(t, err, want)
		omits(t, err, "hunter2")
	}
}

// Without the capture a letter is joined by its event, as one that names no endpoint is.
func TestDeadEndpointIDNeedsNoCapture(t *testing.T) {
	if _, err := Parse("sender.yaml", []byte(minimal+"dead: {queue: $dlq, event_id: eventId, endpoint_id: endpointId}")); err != nil {
		t.Error(err)
	}
}

func TestTheReferencePromisesItsRateLimit(t *testing.T) {
	settings := DefaultSettings()
	_, unlimited, _ := reference(settings)
	settings.RateLimit, settings.Replicas = 50, 3
	_, limited, _ := reference(settings)
	equal(t, []float64{unlimited.RateLimit, limited.RateLimit}, []float64{0, 150})
	equal(t, limited.Assumed, false)
}
