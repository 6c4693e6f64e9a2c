package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/pprof"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Otherwise huma would validate one spelling of a field, and the decoder take another.
func init() { huma.ValidateStrictCasing = true }

func (s *server) newRoutes() http.Handler {
	config := huma.DefaultConfig("HookForge", "1")
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", "" // no $schema fields, and no page that loads outside scripts
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"apiKey": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"apiKey": {}}}
	mux := http.NewServeMux()
	api := humago.New(mux, config)

	describePublish(api.OpenAPI())
	add(s, api, "POST /v1/endpoints", http.StatusCreated, "Create an endpoint", s.createEndpoint)
	add(s, api, "GET /v1/endpoints", http.StatusOK, "List endpoints", s.listEndpoints)
	add(s, api, "GET /v1/endpoints/{id}", http.StatusOK, "Read an endpoint", s.readEndpoint)
	add(s, api, "PATCH /v1/endpoints/{id}", http.StatusOK, "Change an endpoint", s.changeEndpoint)
	add(s, api, "DELETE /v1/endpoints/{id}", http.StatusNoContent, "Delete an endpoint", s.deleteEndpoint)
	add(s, api, "POST /v1/endpoints/{id}/rotate-secret", http.StatusOK, "Rotate a secret", s.rotateSecret)
	add(s, api, "POST /v1/endpoints/{id}/replay", http.StatusAccepted, "Replay an endpoint", s.replayEndpoint)
	add(s, api, "GET /v1/events/{id}", http.StatusOK, "Read an event", s.readEvent)
	add(s, api, "POST /v1/events/{id}/replay", http.StatusAccepted, "Replay an event", s.replayEvent)
	add(s, api, "GET /v1/deliveries", http.StatusOK, "List deliveries", s.listDeliveries)
	add(s, api, "GET /healthz", http.StatusOK, "Check liveness", s.live)
	add(s, api, "GET /readyz", http.StatusOK, "Check readiness", s.ready)
	for _, path := range []string{"/healthz", "/readyz"} {
		api.OpenAPI().Paths[path].Get.Security = []map[string][]string{{}}
	}
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.Registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return mux
}

// answer is a response with a JSON body.
type answer[T any] struct{ Body T }

func add[In, Out any](s *server, api huma.API, call string, status int, summary string, handle func(context.Context, *In) (*Out, error)) {
	method, path, _ := strings.Cut(call, " ")
	operation := huma.Operation{
		OperationID: strings.NewReplacer(" an ", "-", " a ", "-", " ", "-").Replace(strings.ToLower(summary)),
		Method:      method, Path: path, DefaultStatus: status, Summary: summary,
	}
	if strings.HasPrefix(path, "/v1/") { // a prober may add what it likes to a health check
		operation.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			if r := checkExtras(ctx); r != nil {
				_ = huma.WriteErr(api, ctx, r.Status, r.Detail)
				return
			}
			next(ctx)
		}}
	}
	huma.Register(api, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, s.explain(err)
		}
		return out, nil
	})
}

// route serves every call but publishing.
func (s *server) route(w http.ResponseWriter, r *http.Request, body []byte) error {
	if r := checkNulls(body); r != nil {
		return r
	}
	if strings.HasPrefix(r.URL.Path, "/openapi") {
		s.describing.Lock()
		defer s.describing.Unlock()
	}
	r = r.WithContext(context.WithoutCancel(r.Context())) // a caller that hangs up is no failure of the store
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	r.Header.Set("Content-Type", "application/json") // which curl -d does not say
	s.routes.ServeHTTP(&routed{ResponseWriter: w, server: s}, r)
	return nil
}

// routed counts refusals, and replaces the router's own, which are plain text.
type routed struct {
	http.ResponseWriter
	*server
	replaced bool
}

func (w *routed) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		if w.Header().Get("Content-Type") != problemType {
			w.replaced = true
			w.refuse(w.ResponseWriter, problem(status, "there is no such call: see /openapi.yaml"))
			return
		}
		w.count(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *routed) Write(p []byte) (int, error) {
	if w.replaced {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}
