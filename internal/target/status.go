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

	"github.com/hookforge/hookforge/internal/history"
)

// Status reads the sender's record of an event.
type Status struct {
	Request   Request  `yaml:"request" required:"true" help:"Such as GET /events/$event_id."`
	Path      Text     `yaml:"path" required:"true" help:"The JSON path of the status in the answer."`
	Delivered []string `yaml:"delivered" required:"true" help:"The values that mean delivered."`
	Dead      []string `yaml:"dead" help:"The values that mean given up."`
	Waiting   []string `yaml:"waiting" help:"The values that mean a retry is scheduled."`
}

// Validate needs all but Dead and Waiting, and one meaning for each value.
func (s Status) Validate() error {
	if s.Request == "" || s.Path == "" || len(s.Delivered) == 0 {
		return errors.New("give request, path and delivered, as in {request: GET /events/$event_id, path: status, delivered: [SUCCESS]}")
	}
	for _, value := range slices.Concat(s.Dead, s.Waiting) {
		if lists(s.Delivered, value) || lists(s.Dead, value) && lists(s.Waiting, value) {
			return fmt.Errorf("%.60q is in more than one of delivered, dead and waiting", value)
		}
	}
	return nil
}

// lists ignores letter case, since a slip in it would make a correct sender's records look wrong.
func lists(values []string, value string) bool {
	return slices.ContainsFunc(values, func(listed string) bool { return strings.EqualFold(listed, value) })
}

// ReadStatus reads the sender's own record of an event at an endpoint, which may
// be history.Canary. The value is the sender's word for it, or what went wrong.
func (s *Sender) ReadStatus(ctx context.Context, eventID string, endpoint int) (claim history.Claim, value string) {
	found, err := s.status(ctx, eventID, endpoint)
	switch status := s.profile.Status; {
	case errors.As(err, new(noRecordError)):
		return history.ClaimsOpen, "no record"
	case err != nil:
		return history.ClaimUnreadable, err.Error()
	case lists(status.Delivered, found):
		claim = history.ClaimsDelivered
	case lists(status.Dead, found):
		claim = history.ClaimsDead
	case lists(status.Waiting, found):
		claim = history.ClaimsWaiting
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
