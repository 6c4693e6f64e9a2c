package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/testenv"
)

// Every secret here holds LEAK and its own name, which no escaping changes.
const (
	leakyProfile = `# the old key was LEAKcomment
x-spare: LEAKextension
command: [sh, echo.sh, serve, --password=LEAKargument, --token, LEAKflag]
env:
  API_KEY: LEAKenv"<&/é\LEAKenv
  PRIVATE_KEY: |
    LEAKfirstline
    LEAKsecondline
  DATABASE: postgres://me:LEAKurl@LEAKafterat@db/x
  FROM_OUTSIDE: $SENDER_VALUE
  PASSWORD: pass
url: SENDER
headers: {Authorization: Bearer ` + rightKey + `, X-Api-Key: "LEAKheader <a&b> 'c/d' LEAKheader"}
secret: LEAKsigning
setup: [{run: [sh, echo.sh, curl, -u, "me:LEAKbasic"]}]
endpoint:
  - request: POST /hooks?access_token=LEAKquery%2FLEAKquery
    body: {topic: $topic, url: $url, credentials: {password: LEAKbody}}
publish: {request: "POST /events?key=LEAKpublish", body: {topic: $topic, data: $payload}}
delivery: {payload_path: data}
promises: {retry_within: 1s}
`
	// It is the sender, whose port is the test's, and every command.
	echoScript = `printf '%s\n' "$*" "$API_KEY" "$PRIVATE_KEY" "$DATABASE" "$FROM_OUTSIDE" "$CI_JOB_TOKEN" "all pass"
printf 'cannot reach amqp://guest:%s@broker\n' LEAKunknown
case $1 in serve) exec sleep 100;; fail) exit 1;; esac`
	leakyScenario = `load: [{rate: 20/s, for: 1s}]
chaos:
  - {at: 0s, for: 1s, run: [sh, echo.sh, psql, "postgres://u:LEAKpsql@db/x"], undo: [sh, echo.sh, redis-cli, -a, LEAKredis]}
  - {at: 0s, for: 1s, run: [sh, echo.sh, curl, -H, "Authorization: Bearer LEAKcurl"], undo: [sh, -c, "sh echo.sh --token 'LEAKscript'"]}
`
)

// startEchoingSender is a pushSender that refuses some requests, and quotes those in several spellings.
func startEchoingSender(t *testing.T, refuses func(request int64) bool) string {
	var count atomic.Int64
	sender := &pushSender{client: http.DefaultClient}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !refuses(count.Add(1)) {
			sender.ServeHTTP(w, r)
			return
		}
		key := r.Header.Get("X-Api-Key")
		inJSON, _ := json.Marshal(key)
		body, _ := io.ReadAll(r.Body)
		http.Error(w, fmt.Sprint("refused: ", string(inJSON), url.QueryEscape(key), html.EscapeString(key), r.RequestURI, r.URL.Query(), string(body)), http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// hookforge runs one command in the trial's folder, and adds to its output.
func (r *trial) hookforge(args ...string) int {
	cmd := exec.CommandContext(r.t.Context(), "hookforge", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Dir, &r.output, &r.output
	cmd.Env = append(os.Environ(), "SENDER_VALUE=LEAKvariable", "CI_JOB_TOKEN=LEAKinherited")
	return codeOf(cmd.Run())
}

// assertNoLeak searches the terminal and all under out, with histories unpacked and pages' data decoded.
func (r *trial) assertNoLeak() {
	r.t.Helper()
	for _, input := range []string{"trial.yaml", "sender.yaml", "echo.sh"} {
		_ = os.Remove(filepath.Join(r.Dir, input))
	}
	text := r.written()
	_ = filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".html" {
			var document any
			html, _ := os.ReadFile(path)
			_, data, _ := bytes.Cut(html, []byte(`id="document">`))
			if err := json.NewDecoder(bytes.NewReader(data)).Decode(&document); err != nil {
				r.t.Error(err)
			}
			text += fmt.Sprint(document)
		}
		return nil
	})
	leak := regexp.MustCompile(".{0,60}(LEAK|" + rightKey + "|" + base64.StdEncoding.EncodeToString([]byte("me:LEAKbasic")) + ").{0,40}")
	for _, found := range leak.FindAllString(text, 20) {
		r.t.Errorf("a secret was written out: %s", found)
	}
}

func TestE2ENoSecretIsWrittenOrPrinted(t *testing.T) {
	never := func(int64) bool { return false }
	play := []string{"trial.yaml", "--target", "sender.yaml", "--out", "out", "--label", "repo=https://ci:LEAKlabel@git/x",
		"--set", "chaos.2={at: 0s, for: 1s, run: [sh, echo.sh, --api-key, LEAKset]}"}
	for name, c := range map[string]struct {
		command []string
		refuses func(int64) bool
		code    int
		told    string // shows that the secrets' way out was taken
	}{
		"a pass": {[]string{"run"}, never, 0, "redis-cli -a [redacted]"},
		"a failure": {[]string{"run", "--set", "expect=[declined == 0]", "--set", "chaos.0.run.2=fail"},
			func(n int64) bool { return n > 10 }, 1, `refused: \"[redacted]\"[redacted][redacted]/events?key=[redacted]`},
		"a failed set-up": {[]string{"run"}, func(int64) bool { return true }, 2, "POST /hooks?access_token=[redacted]"},
		"a forecast":      {[]string{"forecast", "--set", "chaos=null"}, never, 0, "--password=[redacted]"},
		"a search":        {[]string{"capacity", "--max-rate", "20/s", "--step", "1s"}, never, -1, "--password=[redacted]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t, leakyScenario)
			r.write("sender.yaml", strings.Replace(leakyProfile, "url: SENDER", "url: "+startEchoingSender(t, c.refuses), 1))
			r.write("echo.sh", echoScript)
			if code := r.hookforge("validate", "trial.yaml", "sender.yaml"); code != 0 {
				t.Fatal(&r.output)
			}
			code := r.hookforge(append(append(c.command[:1:1], play...), c.command[1:]...)...)
			// A search's verdict depends on the machine, and so it need only get through.
			if code != c.code && (c.code >= 0 || code == int(exitBadInput)) || !strings.Contains(r.written(), c.told) {
				t.Errorf("exit %d, want %d and %s\n%s", code, c.code, c.told, &r.output)
			}
			if c.code >= 0 {
				r.assertTheFolderStillServes(code)
			}
			r.assertNoLeak()
		})
	}
}

func (r *trial) assertTheFolderStillServes(code int) {
	r.t.Helper()
	summary := filepath.Join("out", "trial", report.SummaryFile)
	live := r.read(summary)
	if again := r.hookforge("report", r.dir); again != code || r.read(summary) != live {
		r.t.Errorf("report exits %d after the run's %d, or gives another summary", again, code)
	}
	if r.hookforge("validate", filepath.Join(r.dir, report.ScenarioFile), filepath.Join(r.dir, report.TargetFile)) != 0 {
		r.t.Errorf("the copies do not load:\n%s", &r.output)
	}
	if log := r.read(filepath.Join("out", "trial", report.LogFile)); log != "" && !strings.Contains(log, "all pass") {
		r.t.Errorf("an ordinary word that is also a password was taken out of:\n%s", log)
	}
	r.hookforge("explain", r.dir)
	r.hookforge("compare", "out", "out", "--out", "compared")
}

func TestAMistakeInAnInputQuotesNoSecret(t *testing.T) {
	r := newTrial(t, fewEvents+"chaos: [{at: 'postgres://u:LEAKscenario-that-is-too-long-for-an-error-to-quote-whole@db', run: [x]}]")
	r.write("sender.yaml", "publish: {request: 'POST /a/long/path/that/leads/up/to/the/query?token=LEAKprofile0123456789'}")
	for _, args := range [][]string{
		{"validate", "trial.yaml", "sender.yaml"},
		{"run", "trial.yaml"},
		{"run", "steady", "--target", "sender.yaml"},
		{"run", "steady", "--set", "service.store=postgres://u:p@LEAKstore/LEAKstore@127.0.0.1:1/db"},
		{"run", "steady", "--set", "service.store=postgres://u:p@LEAK,x@127.0.0.1:1/db?connect_timeout=x"},
		{"list", "postgres://u:LEAKargument@db"},
	} {
		if code := r.hookforge(args...); code != int(exitBadInput) {
			t.Errorf("%q: exit %d", args, code)
		}
	}
	r.assertNoLeak()
}

func TestE2EAStoresPasswordMayHoldAnAt(t *testing.T) {
	address, err := url.Parse(testenv.Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	if _, given := address.User.Password(); given {
		t.Skip("this needs a server that takes any password")
	}
	store := strings.Replace(address.String(), "@", ":LEAKbefore@LEAKafter@", 1)
	r := newTrial(t, fewEvents+"drain: 5s", "--set", "service.store="+store)
	if _, summary := r.start().finish(); summary.Metrics.Delivered != 4 {
		t.Error(&r.output)
	}
	r.assertNoLeak()
}
