package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
)

func TestASenderIsConfiguredByFile(t *testing.T) {
	start, _, _ := strings.Cut(started(), "publish")
	r := setUp(t, start+publishLine+`
before:
  - {run: [cat, $endpoints], save: $dir/etc/hooks.json}
  - {run: [echo, db1], capture: {db: .}}
env: {DATABASE: $db}
after_endpoints: [{request: POST /reload, capture: {api: id}, save: $dir/reloaded}]
teardown: [{run: [echo, teardown, $db]}]
after: [{run: [echo, dropped, $db, $api]}]
`, history.Group{Count: 2, Weight: 1, Fanout: true})
	equal(t, []any{r.plan.GivesURL, r.plan.Lacks([]Need{NeedFanout})}, []any{true, ""})
	var listed []struct{ Topic, URL, Secret string }
	saved, _ := os.ReadFile(filepath.Join(r.env.Dir, "etc", "hooks.json"))
	noError(t, json.Unmarshal(saved, &listed))
	for i, secret := range append(r.Secrets, r.CanarySecret) {
		equal(t, []string{listed[i].URL, listed[i].Secret}, []string{urlOf([]int{0, 1, history.Canary}[i]), secret})
	}
	if listed[0].Topic != listed[1].Topic || listed[0].Topic == listed[2].Topic || listed[0].Secret == listed[1].Secret {
		t.Error(listed)
	}
	answered, _ := os.ReadFile(filepath.Join(r.env.Dir, "reloaded"))
	contains(t, string(answered), `{"id": `)

	noError(t, r.Close())
	if !regexp.MustCompile(`(?s)DATABASE=db1.*teardown db1\ndrained\ndropped db1 \d+\n$`).MatchString(r.output.String()) {
		t.Error(r.output)
	}
	_, err := os.Stat(r.endpointsFile())
	contains(t, err, "no such file")
}

func TestWhatBeforeMadeIsUndoneWhenTheSetUpFails(t *testing.T) {
	const undoing = minimal + `
command: ['false']
setup: [{run: [echo, p], capture: {project: .}}]
teardown: [{request: DELETE /all}, {run: [echo, remove, /$project]}, {run: [echo, torn down]}]
after: [{run: [echo, dropped]}]
`
	for before, want := range map[string]string{
		"[{run: ['true']}]":                   "torn down\ndropped\nhookforge: teardown step 1",
		"[{run: ['true']}, {run: ['false']}]": "torn down\ndropped\nhookforge: teardown step 1",
		"[{run: ['false']}]":                  "",
		"[]":                                  "dropped\n",
	} {
		r, err := trySetUp(t, plan(t, undoing+"before: "+before, DefaultSettings()))
		contains(t, err, "false")
		got, _, _ := strings.Cut(r.output.String(), " (DELETE")
		equal(t, got, want)
	}
}

func TestAScenariosCommandSeesTheVariablesAndKeepsItsOwn(t *testing.T) {
	url, _ := external(t, nil)
	r := setUp(t, url+publishLine+`setup: [{run: [sh, -c, 'echo "a b"', "${port:admin}"], capture: {project: .}}]`)
	t.Setenv("MINE", "mine")
	admin := r.variables.lookup("port:admin").text
	for _, c := range []struct {
		command []string
		want    string
	}{
		{[]string{"echo", "$dir/x", "${project}", "${port:admin}", "$$ $5 $other $MINE"}, r.env.Dir + "/x a b " + admin + " $$ $5 $other $MINE"},
		{[]string{"sh", "-ec", `echo "$run $project" ${port:admin} $(echo $MINE)`}, r.env.Run + " a b " + admin + " mine"},
		{[]string{"sh", "-c", `for dir in own; do echo $dir; done`}, "own"},
		{[]string{"env", "-i", "/bin/sh", "-c", "echo $run"}, r.env.Run},
	} {
		undo, err := r.Run(t.Context(), "", c.command, c.command)
		noError(t, errors.Join(err, undo()))
		contains(t, r.output, "\n"+c.want+"\n"+c.want+"\n")
	}
}

func TestMistakesInStepsAndProcesses(t *testing.T) {
	for text, want := range map[string]string{
		"command: [x]\nprocesses: {a: [y]}":                                           "either command or processes",
		"processes: {a: [y]}\ncontrol: {kill: {run: [x], undo: [y]}}":                 "cannot be combined with processes",
		"processes: {a: [y, $prot]}":                                                  `processes.a.1: unknown variable "$prot"`,
		"processes: {a: []}":                                                          "starts with a program",
		"stop_signal: INT":                                                            "only a sender that the harness starts",
		"command: [x]\nstop_signal: KILL":                                             "unknown signal",
		"before: [{request: POST /x}]":                                                "before.0.request: the sender is not up here",
		"before: [{run: [x], save: config.json}]":                                     "before.0.save: name a file in the run's own folder",
		"after_endpoints: [{run: [x, $url]}]":                                         "$url has no value here",
		"hurry: [{run: [x], capture: {n: .}}]\nafter: [{run: [$n]}]":                  `unknown variable "$n"`,
		"changes: {rotate: [{request: POST /r}]}":                                     "changes.rotate: give the sender the new $secret",
		"changes: {move: [{request: POST /m}]}":                                       "changes.move: give the sender the new $url",
		"changes: {move: [{run: [x, $url], capture: {secret: .}}]}":                   "only rotate may capture",
		"dead: {queue: $dlq, run: [x]}":                                               "exactly one of queue, request and run",
		"dead: {queue: $dlq, each: items}":                                            "dead.each",
		"dead: {run: [x], forward_to: $forwarded}":                                    "dead.forward_to",
		"dead: {request: GET /$topic}":                                                "dead.request: $topic has no value here",
		"status: {request: GET /e, path: s, delivered: [a], dead: [b], waiting: [b]}": `"b" is in more than one`,
	} {
		_, err := Parse("sender.yaml", []byte(minimal+text))
		contains(t, err, "sender.yaml:", want)
	}
}

func TestAStatusCanBeWaiting(t *testing.T) {
	url, _ := external(t, func(w http.ResponseWriter, _ request) { fmt.Fprint(w, `{"state": "delayed"}`) })
	r := setUp(t, url+publishLine+"status: {request: GET /$event_id, path: state, delivered: [done], waiting: [delayed]}")
	claim, _ := r.ReadStatus(t.Context(), "e", 0)
	equal(t, []any{claim, r.plan.Sees.StatusWaiting}, []any{history.ClaimsWaiting, true})
}
