package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

// shortLease is that of bug.OutlivesLease, and lateBy the delay of bug.RepeatsLate. Both are within retry_within.
const (
	shortLease = 3 * time.Second
	lateBy     = 2 * time.Second
)

// answer is what came of an attempt.
type answer struct {
	status     int // zero if there was none
	retryAfter time.Duration
	huge       bool
	err        error
}

// work takes a claimed delivery one step further.
func (s *sender) work(d delivery) {
	if d.State == spent {
		if !s.bugs.touch(bug.SkipsDLQ, d.Number) {
			s.sendDeadLetter(d.key)
		}
		d.State = dead
		s.save(entry{Deliveries: []delivery{d}})
		return
	}

	time.Sleep(time.Until(d.Due))
	slots := s.slotsFor(d)
	slots <- struct{}{}
	defer func() { <-slots }()
	s.underWay.RLock()
	defer s.underWay.RUnlock()

	for {
		to := s.endpoint(d.Endpoint)
		if to.Gone {
			d.State = refused
			break
		}
		s.sendStrays(&d, to)
		s.decide(&d, to, s.attempt(&d, to))
		hasty := d.State == open && s.bugs.strike(bug.SkipsBackoff, &d)
		if d.Attempts++; !hasty {
			break
		}
	}
	if s.stopping.Err() == nil || !s.bugs.has(bug.StopsRecording) {
		s.save(entry{Deliveries: []delivery{d}})
	}
}

// decide sets a delivery's state and due time after an attempt, which is not yet counted.
func (s *sender) decide(d *delivery, to endpoint, a answer) {
	strikes := func(b bug.Name) bool { return s.bugs.strike(b, d) }
	wait := s.backoff[min(d.Attempts, len(s.backoff)-1)]
	if strikes(bug.FlattensBackoff) {
		wait = s.backoff[0]
	}
	if a.retryAfter > wait && !strikes(bug.IgnoresRetryAfter) {
		wait = a.retryAfter
	}
	d.Due = time.Now().Add(wait)

	limit := s.maxAttempts
	if p, found := s.bugs.find(bug.GivesUpEarly, d.Number); found {
		limit -= p.Times
	}
	switch {
	case a.huge && strikes(bug.ChokesOnAnswers):
	case a.status/100 == 2:
		if !strikes(bug.RepeatsSuccess) {
			d.State = delivered
		}
	case a.status == http.StatusGone && !strikes(bug.IgnoresGone):
		to.Gone, d.State = true, refused
		s.save(entry{Endpoint: &to})
	case a.status/100 == 4 && a.status != http.StatusRequestTimeout && a.status != http.StatusTooManyRequests:
		if !strikes(bug.RetriesRefusals) {
			d.State = refused
		}
	case d.Attempts+1 >= limit && !strikes(bug.OvershootsLimit):
		d.State = spent
	case strikes(bug.DropsRetries),
		a.status == http.StatusRequestTimeout && strikes(bug.DropsOn408),
		errors.Is(a.err, syscall.ECONNREFUSED) && strikes(bug.DropsWhenRefused),
		s.bugs.has(bug.SharesRetries) && !s.holdsRetry(d.key):
		d.State = forgotten
	}
}

func (s *sender) attempt(d *delivery, to endpoint) answer {
	client := http.Client{Transport: s.transport, Timeout: s.timeout}
	if !s.bugs.strike(bug.FollowsRedirects, d) {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	if s.bugs.strike(bug.WaitsForEver, d) {
		client.Timeout = 0
	}
	response, err := client.Do(s.request(d, to))
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	// The status stands, whatever becomes of the body.
	read, _ := io.CopyN(io.Discard, response.Body, answerLimit)
	wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return answer{status: response.StatusCode, retryAfter: time.Duration(wait) * time.Second, huge: read == answerLimit}
}

// request signs as Standard Webhooks prescribes.
func (s *sender) request(d *delivery, to endpoint) *http.Request {
	s.mu.Lock()
	body := s.payloads[d.Event]
	s.mu.Unlock()
	id, now := d.Event, time.Now().Unix()
	if d.Attempts == 0 {
		d.FirstSigned = now
	}
	if s.bugs.strike(bug.ReusesTimestamp, d) {
		now = d.FirstSigned
	}
	if s.bugs.strike(bug.ChangesID, d) {
		id = rand.Text()
	}
	if s.bugs.strike(bug.RoundsNumbers, d) {
		var throughFloats any
		orExit(json.Unmarshal(body, &throughFloats))
		body = []byte(encode(throughFloats))
	}
	signed := body
	if s.bugs.strike(bug.SignsOtherBytes, d) {
		var escaped bytes.Buffer
		json.HTMLEscape(&escaped, body)
		signed = escaped.Bytes()
	}

	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(to.Secret, "whsec_"))
	orExit(err)
	mac := hmac.New(sha256.New, secret)
	fmt.Fprintf(mac, "%s.%d.%s", id, now, signed)
	r, err := http.NewRequest(http.MethodPost, to.URL, bytes.NewReader(body))
	orExit(err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Webhook-Id", id)
	r.Header.Set("Webhook-Timestamp", strconv.FormatInt(now, 10))
	r.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	if s.bugs.strike(bug.ReplaysOnClose, d) {
		r.Header.Set("Idempotency-Key", id) // net/http then repeats the request by itself
	}
	return r
}

// sendStrays makes the requests of those bugs that go beside a proper attempt.
func (s *sender) sendStrays(d *delivery, to endpoint) {
	stray := *d
	switch {
	case s.bugs.strike(bug.OutlivesLease, d):
		time.AfterFunc(shortLease, func() {
			if s.stateOf(stray.key) == open {
				s.attempt(&stray, to)
			}
		})
	case s.bugs.strike(bug.RepeatsLate, d):
		time.AfterFunc(lateBy, func() { s.attempt(&stray, to) })
	case s.bugs.strike(bug.Misroutes, d):
		s.attempt(&stray, s.stranger(to))
	}
}

func (s *sender) slotsFor(d delivery) chan struct{} {
	if s.bugs.has(bug.SharesWorkers) {
		return s.sharedSlots
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slots[d.Endpoint]
}

func (s *sender) endpoint(id string) endpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endpoints[id]
}

func (s *sender) stateOf(k key) state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.deliveries[k].State
}

// stranger is some endpoint of another topic.
func (s *sender) stranger(to endpoint) endpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.endpoints {
		if other.Topic != to.Topic && !strings.Contains(other.URL, "canary") {
			return other
		}
	}
	return to
}

// holdsRetry files a retry under its event's ID alone, so that the first endpoint to fail keeps it.
func (s *sender) holdsRetry(k key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retried[k.Event] == "" {
		s.retried[k.Event] = k.Endpoint
	}
	return s.retried[k.Event] == k.Endpoint
}
