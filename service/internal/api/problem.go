package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/valyala/fasthttp"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

const problemType = "application/problem+json"

// refusal is an RFC 9457 problem document, and when to come back.
type refusal struct {
	*huma.ErrorModel
	retryAfter time.Duration
}

func problem(status int, detail string) *refusal {
	return &refusal{ErrorModel: &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}}
}

func invalid(detail string) *refusal { return problem(http.StatusUnprocessableEntity, detail) }

func tooBusy(detail string, retryAfter time.Duration) *refusal {
	return &refusal{problem(http.StatusTooManyRequests, detail).ErrorModel, retryAfter}
}

// GetHeaders implements huma.HeadersError.
func (r *refusal) GetHeaders() http.Header {
	if r.retryAfter == 0 {
		return nil
	}
	return http.Header{"Retry-After": {strconv.Itoa(int(policy.WholeSeconds(r.retryAfter).Seconds()))}}
}

// explain turns an error into what the client is told. The store's own words stay in the log.
func (s *server) explain(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return problem(http.StatusNotFound, err.Error())
	case errors.Is(err, store.ErrKeyReused), errors.Is(err, store.ErrEndpointClosed):
		return problem(http.StatusConflict, err.Error())
	}
	s.Log.Error().Err(err).Str("dependency", "store").Msg("could not serve a request")
	return &refusal{problem(http.StatusServiceUnavailable, "the store is not available").ErrorModel, time.Second}
}

func writeProblem(c *fasthttp.RequestCtx, r *refusal) {
	for name, values := range r.GetHeaders() {
		c.Response.Header.Set(name, values[0])
	}
	c.SetStatusCode(r.Status)
	c.SetContentType(problemType)
	c.ResetBody()
	_ = json.NewEncoder(c).Encode(r) // into memory
}

func (s *server) count(c *fasthttp.RequestCtx) {
	if status := c.Response.StatusCode(); status >= http.StatusBadRequest {
		s.problems.WithLabelValues(strconv.Itoa(status)).Inc()
	}
}
