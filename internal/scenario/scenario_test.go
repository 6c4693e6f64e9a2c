package scenario_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
)

const oneSecond = "load: [{rate: 100/s, for: 1s}]\n"

// folder writes files into a folder whose name is awkward for globs, and makes it the current one.
func folder(t *testing.T, files map[string]string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my [new] scenarios")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
}

func load(arg string, sets ...string) (*scenario.Scenario, error) {
	sources, err := scenario.Find([]string{arg})
	if err != nil {
		return nil, err
	}
	return scenario.Load(sources[0], sets)
}

func mustLoad(t *testing.T, arg string, sets ...string) *scenario.Scenario {
	t.Helper()
	s, err := load(arg, sets...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDefaults(t *testing.T) {
	folder(t, map[string]string{"least.yaml": oneSecond})
	s := mustLoad(t, "least.yaml", "service.max_attempts=7")
	equal(t, s.Header(), history.Header{
		Format: history.Format, Scenario: "least", Seed: 1, Planned: 100, LoadEnds: time.Second,
		Groups: []history.Group{{Name: "default", Count: 1, Weight: 1}},
	})
	service := target.DefaultSettings()
	service.MaxAttempts = 7
	equal(t, s.Service, service)
	equal(t, time.Duration(s.Drain), time.Minute)
	equal(t, len(s.AllNeeds()), 0)
}

func TestGroupsAndNeeds(t *testing.T) {
	folder(t, map[string]string{"s.yaml": oneSecond + `
endpoints:
  - {name: "<b>a.b > c</b>", count: 3, rules: [{during: 2s.., status: 503}]}
  - {count: 5, fanout: true}
  - {name: 404, weight: 6}
expect: ["<b>a.b > c</b>.latency.p99 < 1s", 404.lost == 0]
chaos: [{at: 1s, service: kill, for: 1s}]
queue: {in_flight_limit: 5}
needs: [kill, dead]`})
	s := mustLoad(t, "s.yaml")
	equal(t, s.Groups(), []history.Group{
		{Name: "<b>a.b > c</b>", Count: 3, Weight: 3, Varies: true, Windows: []history.Window{{From: 2 * time.Second, Label: "503"}}},
		{Name: "group-2", Count: 5, Weight: 1, Fanout: true},
		{Name: "404", Count: 1, Weight: 6},
	})
	equal(t, s.Deliveries(), 30+10*5+60)
	equal(t, s.AllNeeds(), []target.Need{target.NeedDead, target.NeedFanout, "kill", target.NeedQueue})
}

func TestResolvedLoadsFromAnywhereWithoutPasswords(t *testing.T) {
	folder(t, map[string]string{
		"sub/a b.json":    `{"a": 1}`,
		"sub/traffic.csv": "time,group\n2027-01-01T00:00:00Z,two\n2027-01-01T00:00:02Z,two\n",
		"sub/s.yaml": `
x-store: &store postgres://me:hunter2@127.0.0.1/db?password=hunter2&sslmode=disable # or hunter2
load: [{replay: traffic.csv}, {burst: 2}]
payload: {files: "*.json"}
endpoints: [{name: one}, {name: two, payload: {files: a b.json}}]
service: {store: *store}
chaos: [{at: 1s, run: [./break.sh, *store]}]`,
	})
	s := mustLoad(t, "sub/s.yaml", "seed=9")
	if !strings.Contains(s.Service.Store, "me:hunter2@") || strings.Contains(saved(t, s), "hunter2") {
		t.Errorf("the store is %s, and the copy\n%s", s.Service.Store, saved(t, s))
	}
	folder(t, map[string]string{"s/scenario.yaml": saved(t, s), "s/" + history.FileName: ""})
	again := mustLoad(t, "s/scenario.yaml")
	equal(t, again.Header(), s.Header())
	equal(t, again.Header().Routes, []uint16{1, 1})
	equal(t, again.Service.Store, "postgres://me@127.0.0.1/db?sslmode=disable")
	equal(t, again.Chaos[0].Run[0], filepath.Join(s.Dir, "break.sh"))
	equal(t, saved(t, again), saved(t, s))
}

func saved(t *testing.T, s *scenario.Scenario) string {
	t.Helper()
	text, err := redact.New().Copy(s.Resolved())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"description: none":                                `1:1: a scenario needs a load`,
		"publish: {}":                                      `1:1: this is a target profile`,
		"load: [{pause: 1s}]":                              `1:7: load: it has no events`,
		"load:\n- burst: 1\n- replay: gone.csv":            `3:11: load.1.replay: `,
		oneSecond + "endpoint: []":                         `2:1: unknown key "endpoint": did you mean "endpoints"?`,
		oneSecond + "endpoints: [{count: 0}]":              `2:21: endpoints.0.count: it must be at least 1`,
		oneSecond + "endpoints: [{count: 100001}]":         `2:21: endpoints.0.count: a scenario has at most 100000 endpoints`,
		oneSecond + "endpoints: [{weight: 1000000}, {}]":   `2:32: endpoints.1.weight: the weights add up to at most`,
		oneSecond + "endpoints: [{name: a}, {name: a}]":    `2:31: endpoints.1.name: an earlier group has this name`,
		oneSecond + "endpoints: [{name: Latency}]":         `2:20: endpoints.0.name: "Latency" is a metric`,
		oneSecond + `endpoints: [{name: "a\nb"}]`:          `2:20: endpoints.0.name: "a\nb" has a space at one end, or a control character`,
		oneSecond + "endpoints: [{payload: {files: x}}]":   `2:23: endpoints.0.payload: no payload file matches`,
		oneSecond + "payload: {files: x}":                  `2:10: payload: no payload file matches`,
		oneSecond + "endpoints: [{rules: [{status: 99}]}]": `2:31: endpoints.0.rules.0.status: 99 is not`,
		oneSecond + "expect: [lots == 0]":                  `2:10: expect.0: unknown metric "lots": did you mean "lost"?`,
		oneSecond + "expect: [defalt.lost == 0]":           `2:10: expect.0: unknown group "defalt": did you mean "default"?`,
		oneSecond + "stop_if: [a.backlog > 0]":             `2:11: stop_if.0: unknown group "a"`,
		oneSecond + "stop_if: [connections > 9]":           `2:11: stop_if.0: connections is only known once`,
		oneSecond + "must_fail: [noloss]":                  `2:13: must_fail.0: unknown check "noloss": did you mean "no-loss"?`,
		oneSecond + "warmup: 2s":                           `2:9: warmup: it is longer than the load`,
		oneSecond + "queue: {in_flight_limit: 0}":          `2:26: queue.in_flight_limit: it must be at least 1`,

		oneSecond + "service: {store: memory, replicas: 2}":                 `2:36: service.replicas: `,
		oneSecond + "chaos: [{at: 5m, service: kill, for: 1s}]":             `2:14: chaos.0.at: the load and the drain are over by 1m1s`,
		oneSecond + "chaos: [{at: 1s, service: kill, for: 1s, replica: 2}]": `2:51: chaos.0.replica: there is no replica 2`,
		oneSecond + "endpoints: [" + strings.Repeat("{},", 1001) + "]":      `2:3013: endpoints.1000: a scenario has at most 1000 groups`,
		oneSecond + "endpoints: [{rules: [{status: 500}, {status: 400}]}]":  `2:37: endpoints.0.rules.1: this rule is never reached`,
	} {
		folder(t, map[string]string{"s.yaml": text})
		if _, err := load("s.yaml"); err == nil || !strings.HasPrefix(err.Error(), "s.yaml:"+want) {
			t.Errorf("%.100s\ngot  %v\nwant s.yaml:%s", text, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	folder(t, map[string]string{
		"suite/a.yaml": oneSecond, "suite/b.YML": oneSecond, "suite/c.json": `{"load": []}`,
		"suite/broken.yaml": "load: [", "suite/cut.json": `{"load": [`,
		"suite/profile.yaml": "publish: {}", "suite/payload.json": `{"a": 1}`, "suite/lines.json": "{}\n{}\n", "suite/.hidden.yaml": "",
		"mixed-faults/A.yaml": oneSecond, "empty/notes.txt": "",
	})
	for args, want := range map[string]string{
		"":                            "[mixed-faults]",
		"black-friday mixed-faults":   "[black-friday mixed-faults]",
		"./mixed-faults":              "[mixed-faults/A.yaml]",
		"suite":                       "[suite/a.yaml suite/b.YML suite/broken.yaml suite/c.json suite/cut.json]",
		"suite/a.yaml ./mixed-faults": `two scenarios are named "A": suite/a.yaml and mixed-faults/A.yaml`,
		"mixd-faults":                 `"mixd-faults" is not a file, a folder or a built-in scenario: did you mean "mixed-faults"?`,
		"suite/brokn.yaml":            `"suite/brokn.yaml" is not a file, a folder or a built-in scenario: did you mean "suite/broken.yaml"?`,
		"empty":                       "the folder empty holds no scenario: those are .yaml, .yml or .json files",
	} {
		sources, err := scenario.Find(strings.Fields(args))
		if err != nil {
			equal(t, err.Error(), want)
		} else {
			equal(t, fmt.Sprint(sources), want)
		}
	}
	all, err := scenario.Find([]string{"all"})
	if names := fmt.Sprint(all); err != nil || !strings.Contains(names, "mixed-faults") || strings.Contains(names, "black-friday") {
		t.Errorf("all is %s, %v", names, err)
	}
}

func TestDescribe(t *testing.T) {
	folder(t, map[string]string{"s.yaml": `
load: [{rate: 1000/s, for: 16s}]
payload: {size: 2KB}
endpoints: [{name: a, count: 3}, {name: b, count: 5, fanout: true, rules: [{status: 500}]}]
service: {endpoint_concurrency: 10, replicas: 2}
chaos: [{at: 1s, service: kill, for: 2s}]`})
	equal(t, must(mustLoad(t, "s.yaml").Describe()), []scenario.Fact{
		{Topic: "Events", Text: "16,000 events of up to 2.0 KB, at a peak of 1000/s"},
		{Topic: "Deliveries", Text: "32,000 deliveries to 8 endpoints"},
		{Topic: "", Text: "a: 12,000 events to 3 endpoints, always 200"},
		{Topic: "", Text: "b: 4,000 events to 5 endpoints on one topic, 1 rule"},
		{Topic: "Chaos", Text: "at 1s, service: kill, for 2s"},
		{Topic: "Time", Text: "16s of load, then up to 1m to drain"},
		{Topic: "Connections", Text: "up to 512 to publish, and 160 from the reference service to the receiver"},
		{Topic: "Disk", Text: "about 1.2 MB for the history; the sender stores up to 31 MB of payloads"},
		{Topic: "Target", Text: "must offer fanout, kill"},
	})
}
