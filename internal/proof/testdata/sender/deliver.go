package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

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
		if to.Gone && (d.Attempts == 0 || !s.bugs.strike(bug.RetriesDeleted, &d)) {
			d.State = refused
			break
		}
		if s.cancelledBySibling(d) {
			d.State = forgotten
			break
		}
		s.sendStrays(&d, to)
		s.decide(&d, to, s.attempt(&d, to))
		s.noteRefusal(d)
		hasty := d.State == open && s.bugs.strike(bug.SkipsBackoff, &d)
		if d.Attempts++; !hasty {
			break
		}
	}
	if d.State == spent && s.bugs.has(bug.DropsDeadLetter) {
		s.work(d) // at once, with no job that would wait for the queue
		return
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
	if !strikes(bug.LacksJitter) {
		wait += mathrand.N(wait/5 + 1)
	}
	if s.bugs.touch(bug.ForgetsRetryAfter, d.Number) {
		d.BackoffDue = time.Now().Add(wait)
	}
	if a.retryAfter > wait && !strikes(bug.IgnoresRetryAfter) {
		wait = a.retryAfter
	}
	d.Due = time.Now().Add(wait)

	limit := s.maxAttempts + s.countApart(d, a)
	if p, found := s.bugs.find(bug.GivesUpEarly, d.Number); found {
		limit -= p.Times
	}
	switch {
	case a.huge && strikes(bug.ChokesOnAnswers):
	case a.status/100 == 2 && (a.status == http.StatusOK || !strikes(bug.WantsOnly200)):
		if !strikes(bug.RepeatsSuccess) {
			d.State = delivered
		}
	case a.status == http.StatusGone && !strikes(bug.IgnoresGone):
		to.Gone, d.State = true, refused
		s.save(entry{Endpoint: &to})
	case a.status/100 == 4 && a.status != http.StatusRequestTimeout && a.status != http.StatusTooManyRequests && !s.overlooksRefusal(*d):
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

func (s *sender) attempt(d *delivery, to endpoint, riders ...delivery) answer {
	strikes := func(b bug.Name) bool { return s.bugs.strike(b, d) }
	client, request := http.Client{Transport: s.transport, Timeout: s.timeout}, s.request(d, to, riders)
	if !strikes(bug.FollowsRedirects) {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	leaks := strikes(bug.LeaksBodies)
	switch {
	case leaks || strikes(bug.WaitsForEver):
		client.Timeout = 0
	case strikes(bug.WaitsTooLong):
		client.Timeout *= 4
	case strikes(bug.AbandonsRequest):
		go s.transport.RoundTrip(request)
		time.Sleep(s.timeout)
		return answer{}
	case strikes(bug.TrustsAnyone):
		client.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	case strikes(bug.TakesInterim):
		request = request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
			Got1xxResponse: func(status int, _ textproto.MIMEHeader) error { return fmt.Errorf("status %d", status) },
		}))
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{err: err}
	}
	if leaks {
		return answer{status: response.StatusCode}
	}
	defer response.Body.Close()
	// The status stands, whatever becomes of the body.
	body, _ := io.ReadAll(io.LimitReader(response.Body, answerLimit))
	if !json.Valid(body) && strikes(bug.WantsJSON) ||
		strings.ContainsFunc(fmt.Sprint(response.Header), func(r rune) bool { return r > unicode.MaxASCII }) && strikes(bug.WantsASCII) {
		return answer{}
	}
	asked := response.Header.Get("Retry-After")
	seconds, _ := strconv.Atoi(asked)
	wait := time.Duration(seconds) * time.Second
	if date, err := http.ParseTime(asked); err == nil && !strikes(bug.IgnoresDates) {
		wait = time.Until(date)
	}
	return answer{status: response.StatusCode, retryAfter: wait, huge: len(body) == answerLimit}
}

// request signs as Standard Webhooks prescribes.
func (s *sender) request(d *delivery, to endpoint, riders []delivery) *http.Request {
	s.mu.Lock()
	payloads, ids := [][]byte{s.payloads[d.Event]}, []string{d.Event}
	for _, rider := range riders {
		payloads, ids = append(payloads, s.payloads[rider.Event]), append(ids, rider.Event)
	}
	s.mu.Unlock()
	body, contentType := s.wrap(payloads, ids)
	id, now := d.Event, time.Now().Unix()
	if d.Attempts == 0 {
		d.FirstSigned, d.FirstTo = now, new(to)
	}
	if s.bugs.strike(bug.KeepsOldSecret, d) {
		to.Secret = d.FirstTo.Secret
	}
	if s.bugs.strike(bug.KeepsOldURL, d) {
		to.URL = d.FirstTo.URL
	}
	if s.bugs.strike(bug.DropsQuery, d) {
		to.URL, _, _ = strings.Cut(to.URL, "?")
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
	if s.gzip {
		body = compress(body)
	}
	r, err := http.NewRequest(http.MethodPost, to.URL, bytes.NewReader(body))
	orExit(err)
	if s.gzip {
		r.Header.Set("Content-Encoding", "gzip")
	}
	if !s.bugs.strike(bug.OmitsContentType, d) {
		r.Header.Set("Content-Type", contentType)
	}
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
