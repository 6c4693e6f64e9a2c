package queues

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/ory/dockertest/v3/docker"
)

// fakeDocker is as much of the Docker API as one container needs. The
// container's SQS is a real server, which refuses its first two requests.
type fakeDocker struct {
	hasImage, failsToStart, exits bool
	pullStalls                    bool
	whileBooting                  func()

	mu      sync.Mutex
	steps   []string
	created struct {
		docker.Config
		HostConfig docker.HostConfig
	}
}

func (d *fakeDocker) serve(t *testing.T) {
	var probes atomic.Int32
	_, sqsURL := emulator(t, func(w http.ResponseWriter, _ *http.Request) bool {
		if probes.Add(1) > 2 {
			return false
		}
		if d.whileBooting != nil {
			d.whileBooting()
		}
		sqsserver.Unavailable.Write(w)
		return true
	})
	mux, name := http.NewServeMux(), ""
	handle := func(pattern string, answer func(*http.Request) (status int, body string)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			d.mu.Lock()
			defer d.mu.Unlock()
			if id := r.PathValue("id"); id != "" && id != name {
				http.NotFound(w, r)
				return
			}
			status, body := answer(r)
			if strings.HasPrefix(body, "{") {
				w.Header().Set("Content-Type", "application/json")
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	handle("GET /_ping", func(*http.Request) (int, string) { return 200, "OK" })
	handle("GET /version", func(*http.Request) (int, string) { return 200, `{"ApiVersion":"1.47"}` })
	handle("GET /images/", func(*http.Request) (int, string) {
		if d.hasImage {
			return 200, `{"Id":"sha256:1"}`
		}
		return 404, `{"message":"No such image"}`
	})
	handle("POST /images/create", func(r *http.Request) (int, string) {
		d.steps = append(d.steps, "pull "+r.FormValue("fromImage")+" "+r.FormValue("tag"))
		if d.pullStalls {
			<-r.Context().Done()
		}
		return 200, `{"status":"Pull complete","id":"layer1"}`
	})
	handle("POST /containers/create", func(r *http.Request) (int, string) {
		if err := json.NewDecoder(r.Body).Decode(&d.created); err != nil {
			t.Error(err)
		}
		name, d.steps = r.FormValue("name"), append(d.steps, "create "+d.created.Image)
		return 201, `{"Id":"1"}`
	})
	handle("POST /containers/{id}/start", func(*http.Request) (int, string) {
		if d.steps = append(d.steps, "start"); d.failsToStart {
			return 500, `{"message":"no space left"}`
		}
		return 204, ""
	})
	handle("GET /containers/{id}/json", func(*http.Request) (int, string) {
		return 200, fmt.Sprintf(`{"State":{"Running":%v,"ExitCode":55},"NetworkSettings":{"Ports":{"4510/tcp":null,`+
			`"4566/tcp":[{"HostIp":"127.0.0.1","HostPort":%q}]}}}`, !d.exits, sqsURL[strings.LastIndex(sqsURL, ":")+1:])
	})
	handle("GET /containers/{id}/logs", func(*http.Request) (int, string) { return 200, "\x02\x00\x00\x00\x00\x00\x00\x0ano licence" })
	handle("DELETE /containers/{id}", func(r *http.Request) (int, string) {
		name, d.steps = "", append(d.steps, "remove "+r.URL.RawQuery)
		return 204, ""
	})
	engine := httptest.NewServer(mux)
	t.Cleanup(engine.Close)
	useDocker(t, engine.URL)
}

func useDocker(t *testing.T, host string) {
	t.Setenv("DOCKER_HOST", host)
	t.Setenv("DOCKER_MACHINE_NAME", "")
	t.Setenv("DOCKER_CERT_PATH", "")
}

func (d *fakeDocker) wantSteps(t *testing.T, want ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if diff := cmp.Diff(want, d.steps); diff != "" {
		t.Error(diff)
	}
}

const removal = "remove force=1&v=1"

func TestContainerServesRunsAndIsRemoved(t *testing.T) {
	engine := &fakeDocker{}
	engine.serve(t)
	t.Setenv(tokenVariable, "token")
	server := must(Open(t.Context(), LocalStack, Options{}))(t)
	for range 2 {
		r := newRun(t, server, Spec{MaxReceives: 1})
		succeed(t, r.jobs.Send(t.Context(), numbered(1)))
		wantCounts(t, r.jobs, 1, 0, 0)
	}
	if err := errors.Join(server.Close(), server.Close()); err != nil {
		t.Error(err)
	}
	engine.wantSteps(t, "pull localstack/localstack 4.14.0", "create "+DefaultLocalStackImage, "start", removal)
	host := engine.created.HostConfig
	if diff := cmp.Diff(map[docker.Port][]docker.PortBinding{"4566/tcp": {{HostIP: "127.0.0.1"}}}, host.PortBindings); diff != "" || host.PublishAllPorts {
		t.Errorf("want one port, on loopback: all published %v\n%s", host.PublishAllPorts, diff)
	}
	for _, want := range []string{"SERVICES=sqs", "SQS_ENDPOINT_STRATEGY=dynamic", tokenVariable + "=token"} {
		if !slices.Contains(engine.created.Env, want) {
			t.Errorf("%v lacks %s", engine.created.Env, want)
		}
	}
}

func TestAnotherImageIsPulledByItsOwnName(t *testing.T) {
	for image, pull := range map[string]string{
		"mirror.test:5000/stack":   "pull mirror.test:5000/stack latest",
		"mirror.test:5000/stack:5": "pull mirror.test:5000/stack 5",
		"stack@sha256:abc":         "pull stack sha256:abc",
	} {
		engine := &fakeDocker{}
		engine.serve(t)
		if err := must(Open(t.Context(), LocalStack, Options{LocalStackImage: image}))(t).Close(); err != nil {
			t.Error(err)
		}
		engine.wantSteps(t, pull, "create "+image, "start", removal)
	}
}

func TestContainerThatNeverServesIsRemoved(t *testing.T) {
	for _, want := range []string{"no space left", "no licence", "context canceled"} {
		t.Run(want, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			engine := &fakeDocker{hasImage: true, failsToStart: want == "no space left", exits: want == "no licence", whileBooting: cancel}
			engine.serve(t)
			if _, err := Open(ctx, LocalStack, Options{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %v", err)
			}
			engine.wantSteps(t, "create "+DefaultLocalStackImage, "start", removal)
		})
	}
}

func TestAPullShowsItsProgress(t *testing.T) {
	new(fakeDocker).serve(t)
	progress := must(os.Create(filepath.Join(t.TempDir(), "progress")))(t)
	defer progress.Close()
	defer must(Open(t.Context(), LocalStack, Options{Progress: progress}))(t).Close()
	want := "Pulling " + DefaultLocalStackImage + ", for up to 15m0s\nlayer1: Pull complete\n"
	if got := string(must(os.ReadFile(progress.Name()))(t)); got != want {
		t.Errorf("it showed %q", got)
	}
}

func TestAPullHasATimeLimit(t *testing.T) {
	(&fakeDocker{pullStalls: true}).serve(t)
	if _, err := Open(t.Context(), LocalStack, Options{pullTimeout: 100 * time.Millisecond}); err == nil || !strings.Contains(err.Error(), "not done after 100ms") {
		t.Errorf("the error is %v", err)
	}
}

func TestDockerIsFoundThroughItsCurrentContext(t *testing.T) {
	new(fakeDocker).serve(t)
	engine, home := os.Getenv("DOCKER_HOST"), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("DOCKER_CONFIG", "")
	write := func(path, text string) {
		path = filepath.Join(home, ".docker", path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	write("config.json", `{"currentContext": "colima"}`)
	for name, host := range map[string]string{"colima": engine, "rootless": "unix:///rootless"} {
		write(fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(name))), fmt.Sprintf(`{"Name":%q,"Endpoints":{"docker":{"Host":%q}}}`, name, host))
	}
	for _, c := range []struct{ host, context, want string }{
		{"unix:///given", "rootless", "unix:///given"}, {"", "rootless", "unix:///rootless"}, {"", "default", ""}, {"", "", engine},
	} {
		t.Setenv("DOCKER_HOST", c.host)
		t.Setenv("DOCKER_CONTEXT", c.context)
		if got := must(dockerHost())(t); got != c.want {
			t.Fatalf("%+v found %q", c, got)
		}
	}
	defer must(Open(t.Context(), LocalStack, Options{}))(t).Close()

	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("DOCKER_CONTEXT", "colima")
	if _, err := dockerHost(); err == nil || !strings.Contains(err.Error(), `context "colima"`) {
		t.Errorf("for a context that is not there, the error is %v", err)
	}
}

func TestWithoutDockerTheErrorSaysWhatToDo(t *testing.T) {
	useDocker(t, "unix://"+filepath.Join(t.TempDir(), "none"))
	if _, err := Open(t.Context(), LocalStack, Options{}); !errors.Is(err, ErrNoDocker) || !strings.Contains(err.Error(), "--sqs embedded") {
		t.Errorf("the error is %v", err)
	}
}
