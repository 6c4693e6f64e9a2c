// Package receiver is the far end of a webhook: it answers by rules, misbehaves
// on request, verifies signatures and records each attempt.
//
// Use [Handler] in a test of your own sender. [Server] is the receiver of a
// HookForge run, and [Decider] is the rules alone, for virtual time.
package receiver

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Options configure a Handler. With none, it answers 200 to everything.
type Options struct {
	Rules []Rule
	// Seed decides the rules' chances, delays and shares.
	Seed uint64

	// Secret and Signature, given together, have each request verified.
	// The result is recorded, and does not change the answer.
	Secret    string
	Signature *Signature

	// IDHeader or IDPath says where a request has its event's ID. By default,
	// the ID headers of the signature presets are tried. Attempts belong to one
	// delivery if they have the same path and ID or, without an ID, the same body.
	IDHeader string
	IDPath   string

	// OnArrival, if set, is called for each request before it is answered, from the request's goroutine.
	OnArrival func(Attempt, Answer)
}

// Handler is one endpoint, for any sender. It is safe for concurrent use.
type Handler struct {
	options  Options
	delivery Delivery
	scheme   *scheme
	key      *key
	alive    context.Context
	close    context.CancelFunc

	mu         sync.Mutex
	rules      []Rule
	ready      *ruleSet
	since      time.Time
	open       int
	deliveries deliveries
	log        attemptLog
}

// New makes a Handler. Close it before the server that it is in.
func New(options Options) (_ *Handler, err error) {
	h := &Handler{options: options, delivery: Delivery{IDHeader: options.IDHeader, IDPath: options.IDPath, Signature: options.Signature}}
	if (options.Secret == "") != (options.Signature == nil) {
		return nil, errors.New("verifying requests takes both a secret and a signature scheme")
	}
	if h.scheme, err = h.delivery.scheme(); err != nil {
		return nil, err
	}
	if h.scheme != nil {
		if h.key, err = h.scheme.newKey(options.Secret); err != nil {
			return nil, err
		}
	}
	if err := h.SetRules(options.Rules...); err != nil {
		return nil, err
	}
	h.alive, h.close = context.WithCancel(context.Background())
	return h, nil
}

// ParseRules reads a list of rules in YAML or JSON, as a scenario has them.
func ParseRules(text string) ([]Rule, error) {
	file, err := yamlfile.Parse("rules", []byte(text))
	if err != nil {
		return nil, err
	}
	var rules []Rule
	if err := file.Decode(&rules); err != nil {
		return nil, err
	}
	return rules, file.Locate(ValidateRules(rules))
}

// With no planned number of events, shares are taken of each million in the order of arrival.
const nominalEvents = 1_000_000

// SetRules replaces the rules. Their `during` counts from now, and each delivery keeps its count of attempts.
func (h *Handler) SetRules(rules ...Rule) error {
	if err := ValidateRules(rules); err != nil {
		return yamlfile.At("rules", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rules, h.since = append([]Rule{}, rules...), time.Now()
	h.ready = newRuleSet(h.options.Seed, rules, nominalEvents, 1)
	return nil
}

// Rules returns the rules in force.
func (h *Handler) Rules() []Rule {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]Rule{}, h.rules...)
}

// Close ends the requests that are held, now and later.
func (h *Handler) Close() { h.close() }

// followedQuery is a redirect's Location, which keeps the path wherever the Handler is mounted.
const followedQuery = "hookforge-followed"

// ServeHTTP answers by the rules. The faults that break a connection need a real
// server, and under HTTP/2 end only their stream. They then abort with http.ErrAbortHandler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &httpCaller{writer: w, request: r, alive: h.alive, ended: func() ending { return closed }}
	wire, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodySize))
	if err != nil {
		http.Error(w, err.Error(), cmp.Or(refusal(err), http.StatusBadRequest))
		return
	}
	body := readBody(c, wire)
	if tooLarge(body.unreadable) {
		http.Error(w, body.unreadable.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	attempt := h.inspect(c, body)
	answer := h.arrive(attempt)
	if h.options.OnArrival != nil {
		h.options.OnArrival(*attempt, answer)
	}
	answer.location = "?" + followedQuery + "=1"
	perform(c, answer, func(given Answer, end ending) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.open--
		h.log.end(attempt, given, end)
	})
	c.finish()
}

func (h *Handler) inspect(c *httpCaller, body body) *Attempt {
	r := c.request
	attempt := &Attempt{
		Arrived: time.Now(), Method: r.Method, Path: r.URL.Path, Header: r.Header.Clone(), Body: string(body.plain),
		ID: h.delivery.eventID(c, body.json), Followed: r.URL.Query().Has(followedQuery),
	}
	for _, name := range knownIDHeaders {
		if attempt.ID == "" && !h.delivery.HasID() {
			attempt.ID = Delivery{IDHeader: name}.eventID(c, body.json)
		}
	}
	if h.scheme != nil {
		verdict := body.verify(h.scheme, h.key, c, attempt.ID)
		attempt.Verified, attempt.Flaw, attempt.Reason = verdict.flaw == "", verdict.flaw, verdict.reason
		if verdict.signed != 0 {
			attempt.Signed = time.Unix(verdict.signed, 0)
		}
	}
	return attempt
}

func (h *Handler) arrive(attempt *Attempt) Answer {
	identity := maphash.Comparable(fingerprintSeed, [2]string{attempt.Path, cmp.Or(attempt.ID, attempt.Body)})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open++
	h.log.add(attempt)
	now := time.Since(h.since)
	switch {
	case h.ready.refuses(now):
		return Answer{Fault: Refuse}
	case attempt.Followed:
		return answerOK
	}
	delivery := h.deliveries.count(identity)
	attempt.Number = delivery.attempts
	return h.ready.decide(now, Arrival{Event: delivery.rank, Attempt: delivery.attempts, Open: h.open}, delivery.rank)
}
