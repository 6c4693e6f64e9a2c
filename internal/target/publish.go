package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/valyala/fasthttp"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/service/queue"
)

// shortages are the errors of a harness that has run out of descriptors, ports or buffers.
var shortages = []error{syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.ENOBUFS}

// Publish offers one event to a replica that is up, once. It implements loadgen.Publisher.
func (s *Sender) Publish(ctx context.Context, event loadgen.Event) loadgen.Answer {
	answer, err := s.offer(ctx, &inputs{scope: s.topic(event.Topic), payload: event.Payload})
	if err != nil {
		answer.Error = err.Error()
	}
	return answer
}

// PublishCanary sends a payload to the canary's topic, and returns the event's
// ID. Its error, a failed capture included, is one of set-up.
func (s *Sender) PublishCanary(ctx context.Context, payload []byte) (id string, err error) {
	answer, err := s.offer(ctx, &inputs{scope: s.topic(history.Canary), payload: payload})
	if err != nil {
		return "", s.explain(fmt.Errorf("publish (%s): %w", s.profile.Publish, err))
	}
	return answer.ID, nil
}

func (s *Sender) offer(ctx context.Context, in *inputs) (loadgen.Answer, error) {
	if s.publisher != nil {
		return s.enqueue(ctx, in)
	}
	resp := fasthttp.AcquireResponse()
	defer fasthttp.ReleaseResponse(resp)
	err := s.send(s.publish, s.pick().url, in, resp)

	var answer loadgen.Answer
	path, captures := s.profile.Publish.Capture[varEventID]
	if !captures {
		answer.ID = in.id
	}
	if err != nil {
		_, notSent := errors.AsType[notSentError](err)
		answer.Outcome = outcomeOf(err, notSent)
		return answer, err
	}
	switch answer.Status = resp.StatusCode(); answer.Status / 100 {
	case 2:
		answer.Outcome = history.Accepted
	case 4:
		answer.Outcome = history.Declined
	default:
		answer.Outcome = history.Unknown
	}
	if answer.Outcome != history.Accepted {
		return answer, s.refusal(resp)
	}
	if captures {
		id, found := extract(resp, path)
		if answer.ID = id.text; !found {
			return answer, s.missingCapture(resp, varEventID, path)
		}
	}
	return answer, nil
}

func (s *Sender) enqueue(ctx context.Context, in *inputs) (loadgen.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err := s.publisher.Publish(ctx, s.publish.body.expand(in))
	answer := loadgen.Answer{Outcome: history.Accepted, ID: in.id}
	if errors.Is(err, queues.ErrClosed) {
		answer.Outcome = history.Unsent
	} else if err != nil {
		answer.Outcome = outcomeOf(err, errors.Is(err, queue.ErrRefused))
	}
	return answer, err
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
