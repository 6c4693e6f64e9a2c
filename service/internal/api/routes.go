package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/pprof"
	"net/url"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"
)

// Otherwise huma would validate one spelling of a field, and the decoder take another.
func init() { huma.ValidateStrictCasing = true }

func (s *server) newRoutes() fasthttp.RequestHandler {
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

	var describing sync.Mutex // huma renders each form of its document at the first call, with no lock of its own
	// A request's own context ends as shutdown begins, and its work should be finished instead.
	return fasthttpadaptor.NewFastHTTPHandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, config.OpenAPIPath) {
			describing.Lock()
			defer describing.Unlock()
		}
		mux.ServeHTTP(w, r.WithContext(context.Background()))
	})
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
				_ = huma.WriteErr(api, ctx, r.Status, r.Detail) // into memory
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

func (s *server) route(c *fasthttp.RequestCtx, body []byte) error {
	if _, err := url.ParseRequestURI(string(c.RequestURI())); err != nil {
		return problem(http.StatusBadRequest, "the URL is not valid: "+errors.Unwrap(err).Error())
	}
	if r := checkNulls(body); r != nil {
		return r
	}
	c.Request.SetBody(body)
	c.Request.Header.SetContentLength(len(body))
	c.Request.Header.SetContentType("application/json") // which curl -d does not say
	s.routes(c)
	// The router's own refusals are plain text.
	if status := c.Response.StatusCode(); status >= http.StatusBadRequest && !bytes.HasPrefix(c.Response.Header.ContentType(), []byte(problemType)) {
		return problem(status, "there is no such call: see /openapi.yaml")
	}
	return nil
}
