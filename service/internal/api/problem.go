package api

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

const problemType = "application/problem+json"

// refusal is an RFC 9457 problem document, and when to come back.
type refusal struct {
	*huma.ErrorModel
	retryAfter time.Duration
}

var (
	errUnreadable  = problem(http.StatusBadRequest, "the request is not valid HTTP, or broke off")
	errLate        = problem(http.StatusRequestTimeout, "the request did not arrive within "+readTimeout.String())
	errTooLarge    = problem(http.StatusRequestEntityTooLarge, "a payload may be 256 KiB at most")
	errLongHeaders = problem(http.StatusRequestHeaderFieldsTooLarge, "the headers are over 8 KiB")
)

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

func (r *refusal) document() []byte {
	document, _ := json.Marshal(r) // of strings and a number
	return append(document, '\n')
}

func (s *server) refuse(w http.ResponseWriter, r *refusal) {
	s.count(r.Status)
	maps.Copy(w.Header(), r.GetHeaders())
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(r.Status)
	_, _ = w.Write(r.document())
}

func (s *server) count(status int) { s.problems.WithLabelValues(strconv.Itoa(status)).Inc() }
