package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/history"
)

// ReadStatus reads the sender's own record of an event at an endpoint, which may
// be history.Canary. The value is the sender's word for it, or what went wrong.
func (s *Sender) ReadStatus(ctx context.Context, eventID string, endpoint int) (claim history.Claim, value string) {
	found, err := s.status(ctx, eventID, endpoint)
	switch status := s.profile.Status; {
	case errors.As(err, new(noRecordError)):
		return history.ClaimsOpen, "no record"
	case err != nil:
		return history.ClaimUnreadable, err.Error()
	case slices.Contains(status.Delivered, found):
		claim = history.ClaimsDelivered
	case slices.Contains(status.Dead, found):
		claim = history.ClaimsDead
	default:
		claim = history.ClaimsOpen
	}
	return claim, s.quote([]byte(found))
}

// noRecordError is a 404, or an answer with nothing at the status's path.
type noRecordError struct{ error }

func (s *Sender) status(ctx context.Context, eventID string, endpoint int) (string, error) {
	if eventID == "" {
		return "", errors.New("the event's ID is not known: capture event_id in publish, or say where it is in delivery")
	}
	variables := s.endpoint(endpoint).child()
	variables.values[varEventID] = text(eventID)
	resp, err := s.ask(ctx, s.readStatus, s.pick().url, &inputs{scope: variables, id: eventID})
	switch {
	case resp.status == http.StatusNotFound:
		return "", noRecordError{err}
	case err != nil:
		return "", err
	}
	path := s.statusPath.expand(&inputs{scope: variables, id: eventID})
	found, ok := extract(resp, path)
	if !ok {
		return "", noRecordError{fmt.Errorf("the answer has nothing at %q: %s", path, s.quote(resp.body))}
	}
	return found.text, nil
}

// recordWithin is how late the canary's record may be, unless the profile gives a retry_within.
const recordWithin = 5 * time.Second

// CheckStatus proves the profile's status section on the canary, once that has
// arrived: a wrong path would otherwise look like a sender with wrong records.
// A record that is there passes, whatever it says.
func (s *Sender) CheckStatus(ctx context.Context, canaryID string) error {
	if s.profile.Status == nil {
		return nil
	}
	patience := recordWithin
	if promises := s.profile.Promises; promises != nil {
		patience = cmp.Or(time.Duration(promises.RetryWithin), patience)
	}
	for deadline := time.Now().Add(patience); ; {
		_, err := s.status(ctx, canaryID, history.Canary)
		if err == nil {
			return nil
		}
		if !errors.As(err, new(noRecordError)) || time.Now().After(deadline) {
			return fmt.Errorf("status (%s): %w", s.profile.Status.Request, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// CheckDead proves the profile's dead section: a misspelt queue would otherwise look like a sender without dead letters.
func (s *Sender) CheckDead(ctx context.Context) error {
	dead, in := s.profile.Dead, &inputs{scope: s.variables}
	if dead == nil {
		return nil
	}
	return s.deadError(s.env.Queues.CanWatch(ctx, dead.Queue.expand(in), dead.ForwardTo.expand(in)))
}

func (s *Sender) deadError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("dead (queue %s): %w", s.profile.Dead.Queue, err)
}

// WatchDead records each arrival in the sender's dead-letter queue, until ctx
// ends. An error means that arrivals may have been missed. Without a dead
// section it returns at once.
func (s *Sender) WatchDead(ctx context.Context, clock *history.Clock, sink history.Sink) error {
	dead := s.profile.Dead
	if dead == nil {
		return nil
	}
	in := &inputs{scope: s.variables}
	err := s.env.Queues.Watch(ctx, dead.Queue.expand(in), dead.ForwardTo.expand(in), func(body string) {
		letter := &history.DeadLetter{At: clock.Now(), EventID: field(body, dead.EventID), EndpointID: field(body, dead.EndpointID)}
		if event, found := history.FindMarker([]byte(body), s.env.Run); found && event == history.Canary {
			return
		} else if found {
			letter.Event = &event
		}
		sink(history.Record{DeadLetter: letter})
	})
	return s.deadError(err)
}

// field copies the value, so that a record does not keep the whole letter alive.
func field(body, path string) string {
	if path == "" {
		return ""
	}
	return strings.Clone(gjson.Get(body, path).String())
}
