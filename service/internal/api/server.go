// Package api is the service's HTTP interface. Every request passes the same
// gate; publishing then takes a short path of its own, and huma serves the rest.
package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hookforge/hookforge/service/internal/delivery"
	"github.com/hookforge/hookforge/service/internal/store"
)

const (
	readTimeout = 15 * time.Second // for a whole request
	maxRequests = 20_000           // under way at once
)

const keyRevoked = "this replica's API key has been revoked"

// Setup is what the API needs.
type Setup struct {
	Store       *store.Store
	Guard       *delivery.Guard
	KeyHash     func() []byte // of the API key, or nil once it is revoked; see HashKey
	Connections int           // open at once
	RateLimit   float64       // events a second; zero for none
	Queue       func() QueueState
	Registry    *prometheus.Registry
	Log         zerolog.Logger
}

type server struct {
	Setup
	http     *fasthttp.Server
	routes   fasthttp.RequestHandler
	intake   *rate.Limiter // nil without a limit
	bytes    *semaphore.Weighted
	requests atomic.Int32
	health   health

	accepted prometheus.Counter
	problems *prometheus.CounterVec
}

// HashKey is the form in which an API key is kept.
func HashKey(key []byte) []byte {
	hash := sha256.Sum256(key)
	return hash[:]
}

// NewServer returns the API, ready to serve.
func NewServer(setup Setup) *fasthttp.Server {
	metrics := promauto.With(setup.Registry)
	s := &server{
		Setup: setup,
		bytes: semaphore.NewWeighted(bytesInFlight),
		accepted: metrics.NewCounter(prometheus.CounterOpts{
			Name: "hookforge_events_accepted_total", Help: "Events stored.",
		}),
		problems: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "hookforge_api_problems_total", Help: "API requests that were refused or failed.",
		}, []string{"status"}),
	}
	if setup.RateLimit > 0 {
		s.intake = rate.NewLimiter(rate.Limit(setup.RateLimit), int(min(max(setup.RateLimit, 1), 1e9)))
	}
	s.problems.WithLabelValues("429") // so that alerts see the first of these
	s.problems.WithLabelValues("503")
	s.routes = s.newRoutes()
	s.http = &fasthttp.Server{
		Handler:                      s.serve,
		ErrorHandler:                 s.unreadable,
		Logger:                       &s.Log,
		SecureErrorLogMessage:        true,
		ReadTimeout:                  readTimeout,
		WriteTimeout:                 time.Minute,
		IdleTimeout:                  5 * time.Minute,
		ReadBufferSize:               8 << 10, // and so the most that headers may take
		WriteBufferSize:              1 << 10,
		MaxRequestBodySize:           smallBody, // a larger one is streamed, once there is room
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		CloseOnShutdown:              true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
	}
	return s.http
}

func (s *server) serve(c *fasthttp.RequestCtx) {
	defer s.count(c)
	defer s.survive(c)
	if err := s.gate(c); err != nil {
		discardBody(c)
		writeProblem(c, s.explain(err))
	}
	// Idle connections thus hold half the room at most, and a new caller gets in.
	if int(s.http.GetOpenConnectionsCount()) > s.Connections/2 {
		c.SetConnectionClose()
	}
}

// gate lets a caller without the key take nothing that publishing needs.
func (s *server) gate(c *fasthttp.RequestCtx) error {
	path := c.URI().PathOriginal() // not normalised, so that the gate and the router agree
	if string(path) == "/healthz" || string(path) == "/readyz" {
		discardBody(c)
		return s.route(c, nil)
	}
	if !s.authorized(c) {
		c.Response.Header.Set("WWW-Authenticate", "Bearer")
		if s.KeyHash() == nil {
			return problem(http.StatusUnauthorized, keyRevoked)
		}
		return problem(http.StatusUnauthorized, "send the API key as Authorization: Bearer KEY")
	}
	defer s.requests.Add(-1)
	switch {
	case s.requests.Add(1) > maxRequests:
		return tooBusy("too many requests are under way", time.Second)
	case string(path) == eventsPath && c.IsPost():
		return s.withBody(c, s.publish)
	default:
		return s.withBody(c, s.route)
	}
}

// survive keeps one request's panic from ending the process, as net/http would.
func (s *server) survive(c *fasthttp.RequestCtx) {
	if cause := recover(); cause != nil {
		s.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("could not serve a request")
		c.SetConnectionClose()
		writeProblem(c, problem(http.StatusInternalServerError, "the request met a fault in the service"))
	}
}

func (s *server) authorized(c *fasthttp.RequestCtx) bool {
	const scheme = "bearer "
	header := c.Request.Header.Peek("Authorization")
	return len(header) > len(scheme) && strings.EqualFold(string(header[:len(scheme)]), scheme) &&
		subtle.ConstantTimeCompare(HashKey(header[len(scheme):]), s.KeyHash()) == 1
}

// unreadable answers a request that could not be read.
func (s *server) unreadable(c *fasthttp.RequestCtx, err error) {
	writeProblem(c, readProblem(err))
	s.count(c)
}

func readProblem(err error) *refusal {
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		return problem(http.StatusRequestHeaderFieldsTooLarge, "the headers are over 8 KiB")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return problem(http.StatusRequestTimeout, "the request did not arrive within "+readTimeout.String())
	}
	return problem(http.StatusBadRequest, "the request is not valid HTTP, or broke off")
}
