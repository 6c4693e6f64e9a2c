package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"syscall"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/service/queue"
)

// shortages are the errors of a harness that has run out of descriptors, ports or buffers.
var shortages = []error{syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.ENOBUFS}

// Intake is how the generator reaches the sender: by its HTTP API, or else through its queue.
func (s *Sender) Intake() (loadgen.API, loadgen.Publisher) {
	if s.publisher != nil {
		return nil, byQueue{s}
	}
	return byHTTP{s}, nil
}

// PublishCanary sends a payload to the canary's topic, and returns the event's
// ID. Its error, a failed capture included, is one of set-up.
func (s *Sender) PublishCanary(ctx context.Context, payload []byte) (id string, err error) {
	api, publisher := s.Intake()
	answer := loadgen.Offer(ctx, api, publisher, loadgen.Event{Topic: history.Canary, Payload: payload})
	if answer.Error != "" {
		return "", s.explain(fmt.Errorf("publish (%s): %s", s.profile.Publish, answer.Error))
	}
	return answer.ID, nil
}

// PublishCanaries sends a payload to each of the topics, and goes on when one is refused. It returns the last refusal, or "".
func (s *Sender) PublishCanaries(ctx context.Context, topics []int, payload []byte) (refusal string) {
	api, publisher := s.Intake()
	var last sync.Mutex
	_ = inParallel(ctx, len(topics), func(ctx context.Context, i int) error {
		answer := loadgen.Offer(ctx, api, publisher, loadgen.Event{Topic: topics[i], Payload: payload})
		if answer.Error != "" && ctx.Err() == nil {
			last.Lock()
			defer last.Unlock()
			refusal = answer.Error
		}
		return nil
	})
	return refusal
}

func (s *Sender) inputs(event loadgen.Event) *inputs {
	return &inputs{scope: s.firstOf(event.Topic).scope, payload: event.Payload}
}

// byHTTP offers each event to a replica that is up, once.
type byHTTP struct{ *Sender }

func (s byHTTP) Aim(event loadgen.Event, request *vegeta.Target) (id string) {
	in := s.inputs(event)
	s.publish.aim(s.pick().url, in, request)
	if _, captures := s.profile.Publish.Capture[varEventID]; captures {
		return ""
	}
	return in.id
}

func (s byHTTP) RoundTrip(request *http.Request) (*http.Response, error) {
	resp, err := s.client.do(request)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: resp.status, Header: resp.header, Body: io.NopCloser(bytes.NewReader(resp.body))}, nil
}

func (s byHTTP) Read(result *vegeta.Result, failure error) loadgen.Answer {
	if failure != nil {
		_, notSent := errors.AsType[notSentError](failure)
		return loadgen.Answer{Outcome: outcomeOf(failure, notSent), Error: failure.Error()}
	}
	resp := response{int(result.Code), result.Headers, result.Body}
	answer := loadgen.Answer{Outcome: history.Accepted, Status: resp.status}
	if !resp.succeeded() {
		answer.Outcome, answer.Error = outcomeOf(nil, resp.status/100 == 4), s.refusal(resp).Error()
	} else if path, captures := s.profile.Publish.Capture[varEventID]; captures {
		id, found := extract(resp, path)
		if answer.ID = id.text; !found {
			answer.Error = s.missingCapture(resp, varEventID, path).Error()
		}
	}
	return answer
}

// byQueue puts each event on the sender's queue.
type byQueue struct{ *Sender }

func (s byQueue) Publish(ctx context.Context, event loadgen.Event) loadgen.Answer {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	in := s.inputs(event)
	err := s.publisher.Publish(ctx, s.publish.body.expand(in))
	switch {
	case err == nil:
		return loadgen.Answer{Outcome: history.Accepted, ID: in.id}
	case errors.Is(err, queues.ErrClosed):
		return loadgen.Answer{Outcome: history.Unsent, ID: in.id, Error: err.Error()}
	default:
		return loadgen.Answer{Outcome: outcomeOf(err, errors.Is(err, queue.ErrRefused)), ID: in.id, Error: err.Error()}
	}
}

func outcomeOf(err error, notKept bool) history.Outcome {
	switch {
	case slices.ContainsFunc(shortages, func(shortage error) bool { return errors.Is(err, shortage) }):
		return history.Unsent
	case notKept:
		return history.Declined
	}
	return history.Unknown
}
