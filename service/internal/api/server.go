// Package api is the service's HTTP interface. Every request passes the same
// gate; publishing then takes a short path of its own, and huma serves the rest.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hookforge/hookforge/service/internal/delivery"
	"github.com/hookforge/hookforge/service/internal/store"
)

const (
	readTimeout  = 15 * time.Second // for a whole request
	writeTimeout = time.Minute
	maxRequests  = 20_000 // under way at once
)

const keyRevoked = "this replica's API key has been revoked"

// Setup is what the API needs.
type Setup struct {
	Store       *store.Store
	Guard       *delivery.Guard
	KeyHash     func() []byte // of the API key, or nil once it is revoked; see HashKey
	Connections int           // open at once; further ones wait in the kernel's backlog
	RateLimit   float64       // events a second; zero for none
	Queue       func() QueueState
	Registry    *prometheus.Registry
	Log         zerolog.Logger
}

type server struct {
	Setup
	routes         http.Handler
	intake         *rate.Limiter // nil without a limit
	bytes          *semaphore.Weighted
	open, requests atomic.Int32 // connections, and requests under way
	health         health
	describing     sync.Mutex // huma renders each form of its document at the first call, with no lock of its own

	accepted prometheus.Counter
	problems *prometheus.CounterVec
}

// HashKey is the form in which an API key is kept.
func HashKey(key []byte) []byte {
	hash := sha256.Sum256(key)
	return hash[:]
}

// Serve answers until ctx ends, and then gives the requests under way so long to finish.
func Serve(ctx context.Context, setup Setup, l net.Listener, grace time.Duration) error {
	s := newServer(setup)
	server := &http.Server{
		Handler: s, ReadTimeout: readTimeout, IdleTimeout: 5 * time.Minute, DisableGeneralOptionsHandler: true,
		MaxHeaderBytes: 4 << 10, // to which net/http adds as much again
		ErrorLog:       log.New(s.Log, "", 0),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(netutil.LimitListener(listener{l, s}, s.Connections)) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	s.Log.Info().Msg("stopping")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		s.Log.Warn().Err(err).Msg("some API requests were not finished")
	}
	<-served
	return nil
}

func newServer(setup Setup) *server {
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
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Idle connections thus hold half the room at most, and a new caller gets in.
	if int(s.open.Load()) > s.Connections/2 {
		w.Header().Set("Connection", "close")
	}
	defer s.survive(w)
	if err := s.gate(w, r); err != nil {
		discardBody(r)
		s.refuse(w, s.explain(err))
	}
}

// gate lets a caller without the key take nothing that publishing needs.
func (s *server) gate(w http.ResponseWriter, r *http.Request) error {
	path := r.URL.EscapedPath() // not normalised, so that the gate and the router agree
	if path == "/healthz" || path == "/readyz" {
		discardBody(r)
		return s.route(w, r, nil)
	}
	if !s.authorized(r) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		if s.KeyHash() == nil {
			return problem(http.StatusUnauthorized, keyRevoked)
		}
		return problem(http.StatusUnauthorized, "send the API key as Authorization: Bearer KEY")
	}
	defer s.requests.Add(-1)
	switch {
	case s.requests.Add(1) > maxRequests:
		return tooBusy("too many requests are under way", time.Second)
	case path == eventsPath && r.Method == http.MethodPost:
		return s.withBody(w, r, s.publish)
	default:
		return s.withBody(w, r, s.route)
	}
}

// survive answers a request whose handler panics, where net/http would hang up.
func (s *server) survive(w http.ResponseWriter) {
	if cause := recover(); cause != nil {
		s.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("could not serve a request")
		s.refuse(w, problem(http.StatusInternalServerError, "the request met a fault in the service"))
	}
}

func (s *server) authorized(r *http.Request) bool {
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(HashKey([]byte(key)), s.KeyHash()) == 1
}
