package main

import (
	"cmp"
	"time"

	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

// The bugs in this file act only when two things coincide.

// sweeperLease is that of bug.LosesSweeper. A process that is running renews it many times over.
const sweeperLease = time.Second

// overlooksRefusal is a retry path that takes every failure for a passing one.
func (s *sender) overlooksRefusal(d delivery) bool {
	return d.Attempts > 0 && s.bugs.touch(bug.RetriesLateRefusals, d.Number)
}

// countApart counts an attempt as answered or unanswered. Only the larger count is held
// against the limit, so it returns the smaller, as the attempts that the delivery gains.
func (s *sender) countApart(d *delivery, a answer) int {
	if !s.bugs.touch(bug.CountsApart, d.Number) {
		return 0
	}
	if a.status == 0 {
		d.Unanswered++
	}
	return min(d.Unanswered, d.Attempts+1-d.Unanswered)
}

// noteRefusal files a refusal under its event, as if that had but one endpoint.
func (s *sender) noteRefusal(d delivery) {
	if d.State == refused && s.bugs.touch(bug.CancelsSiblings, d.Number) {
		s.refusedEvents.Store(d.Event, true)
	}
}

func (s *sender) cancelledBySibling(d delivery) bool {
	_, found := s.refusedEvents.Load(d.Event)
	return found && d.Attempts > 0
}

// saveChange saves an endpoint's new state, unless a bug spoils a rotation.
func (s *sender) saveChange(was, e endpoint) {
	rotated := e.Secret != was.Secret
	if s.bugs.has(bug.UndoesMove) {
		e.FirstURL = cmp.Or(was.FirstURL, was.URL)
		if rotated {
			e.URL = e.FirstURL
		}
	}
	if rotated && s.bugs.has(bug.ForgetsRotation) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.apply(entry{Endpoint: &e})
		return
	}
	s.save(entry{Endpoint: &e})
}

// misread spoils a line of the journal as it is read back after a restart.
func (s *sender) misread(e *entry) {
	for i, d := range e.Deliveries {
		if s.bugs.touch(bug.ForgetsRetryAfter, d.Number) {
			e.Deliveries[i].Due = d.BackoffDue
		}
	}
	if e.Payload != nil && s.bugs.has(bug.RereadsAsLatin1) {
		letters := make([]rune, len(e.Payload))
		for i, b := range e.Payload {
			letters[i] = rune(b)
		}
		e.Payload = []byte(string(letters))
	}
}

// renewSweeper keeps the lease under which jobs that vanished are resent, and never takes it again once it has run out.
func (s *sender) renewSweeper() {
	for renewed := time.Now(); time.Since(renewed) < sweeperLease; time.Sleep(relayEvery) {
		renewed = time.Now()
	}
	s.sweeperLost.Store(true)
}
