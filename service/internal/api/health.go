package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
)

// QueueState is how this replica's calls to the queue are going.
type QueueState string

const (
	QueueNotReached QueueState = "not reached" // since the start
	QueueUp         QueueState = "up"
	QueueDown       QueueState = "down"
)

const probeTimeout = 3 * time.Second

// health lets checks share a probe: they need no key, and each probe is a write.
type health struct{ probes singleflight.Group }

type healthReport struct {
	Status string     `json:"status" enum:"ok,degraded"`
	Queue  QueueState `json:"queue,omitempty" enum:"up,down"`
}

func (s *server) live(context.Context, *struct{}) (*answer[healthReport], error) {
	return &answer[healthReport]{healthReport{Status: "ok"}}, nil
}

// ready says whether this replica should be sent events. It should while the queue
// is down, since the outbox keeps them; but one that has never reached the queue may be misconfigured.
func (s *server) ready(context.Context, *struct{}) (*answer[healthReport], error) {
	report := healthReport{Status: "ok", Queue: s.Queue()}
	if s.KeyHash() == nil {
		return nil, problem(http.StatusServiceUnavailable, keyRevoked)
	}
	switch report.Queue {
	case QueueNotReached:
		return nil, problem(http.StatusServiceUnavailable, "the queue has not been reached yet")
	case QueueDown:
		report.Status = "degraded"
	}
	select {
	case probe := <-s.health.probes.DoChan("", func() (any, error) { return nil, s.Store.Probe() }):
		return &answer[healthReport]{report}, probe.Err
	case <-time.After(probeTimeout):
		return nil, errors.New("the store took no write within " + probeTimeout.String())
	}
}
