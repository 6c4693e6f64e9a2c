package api

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// unrouted is the status of an event that no endpoint takes.
const unrouted = "UNROUTED"

// statuses are in the order in which they speak for an event.
var statuses = []policy.Status{policy.Retrying, policy.Pending, policy.Dead, policy.Delivered}

type event struct {
	ID         string          `json:"id"`
	Type       string          `json:"type,omitempty"`
	Status     string          `json:"status" enum:"PENDING,RETRYING,DELIVERED,DEAD,UNROUTED"`
	CreatedAt  time.Time       `json:"createdAt"`
	Deliveries []eventDelivery `json:"deliveries" nullable:"false"`
}

// DeliveryState is a delivery as it is listed.
type DeliveryState struct {
	EventID       string     `json:"eventId"`
	EndpointID    string     `json:"endpointId"`
	Status        string     `json:"status" enum:"PENDING,RETRYING,DELIVERED,DEAD"`
	Reason        string     `json:"reason,omitempty" enum:"rejected,exhausted,undeliverable,disabled,deleted,unsubscribed"`
	AttemptCount  int        `json:"attemptCount" doc:"Since it was published or last replayed."`
	NextAttemptAt *time.Time `json:"nextAttemptAt,omitempty" doc:"The earliest, while it is owed."`
}

type eventDelivery struct {
	DeliveryState
	Attempts []attempt `json:"attempts" nullable:"false"`
}

type attempt struct {
	StartedAt  time.Time `json:"startedAt"`
	DurationMs float64   `json:"durationMs"`
	StatusCode int       `json:"statusCode,omitempty"`
	Error      string    `json:"error,omitempty" doc:"Why there was no answer."`
	Response   string    `json:"response,omitempty" doc:"The first 512 bytes of the answer's body, with U+FFFD for what is not UTF-8."`
}

type replay struct {
	Replayed int `json:"replayed" doc:"How many dead deliveries were started again."`
}

func eventStatus(deliveries []store.Delivery) string {
	for _, status := range statuses {
		if slices.ContainsFunc(deliveries, func(d store.Delivery) bool { return d.Status == status }) {
			return status.String()
		}
	}
	return unrouted
}

func (s *server) showDelivery(d store.Delivery) DeliveryState {
	shown := DeliveryState{
		EventID: d.Event.String(), EndpointID: d.Endpoint.String(),
		Status: d.Status.String(), Reason: d.Reason.String(), AttemptCount: d.Attempts,
	}
	if !d.Final() {
		shown.NextAttemptAt = new(s.Store.Wall(d.Due).UTC())
	}
	return shown
}

func (s *server) readEvent(ctx context.Context, in *PathID) (*answer[event], error) {
	found, err := about("event", in.ID, store.ParseEventID, func(id store.EventID) (store.Event, error) { return s.Store.Event(ctx, id) })
	if err != nil {
		return nil, err
	}
	shown := event{found.ID.String(), found.Type, eventStatus(found.Deliveries), found.ID.Created().UTC(), []eventDelivery{}}
	for _, d := range found.Deliveries {
		attempts := []attempt{}
		for _, a := range found.Attempts[d.Endpoint] {
			attempts = append(attempts, attempt{a.Started.UTC(), float64(a.Duration.Microseconds()) / 1000, a.Status, a.Error, string(a.Response)})
		}
		shown.Deliveries = append(shown.Deliveries, eventDelivery{s.showDelivery(d), attempts})
	}
	return &answer[event]{shown}, nil
}

func (s *server) replayEvent(ctx context.Context, in *PathID) (*answer[replay], error) {
	n, err := about("event", in.ID, store.ParseEventID, func(id store.EventID) (int, error) { return s.Store.ReplayEvent(ctx, id) })
	return &answer[replay]{replay{n}}, err
}

func (s *server) replayEndpoint(ctx context.Context, in *PathID) (*answer[replay], error) {
	n, err := about("endpoint", in.ID, store.ParseEndpointID, func(id store.EndpointID) (int, error) { return s.Store.ReplayEndpoint(ctx, id) })
	return &answer[replay]{replay{n}}, err
}

type deliveryQuery struct {
	Status     string `query:"status" enum:"PENDING,RETRYING,DELIVERED,DEAD"`
	EndpointID string `query:"endpointId"`
	Paging
}

func (q *deliveryQuery) filter() (f store.Filter, err error) {
	f.Limit = q.Limit
	for _, status := range statuses {
		if status.String() == q.Status {
			f.Status = &status
		}
	}
	if f.Endpoint, err = store.ParseEndpointID(q.EndpointID); err != nil && q.EndpointID != "" {
		return f, invalid("endpointId is not an endpoint's ID")
	}
	if q.Cursor == "" {
		return f, nil
	}
	event, endpoint, _ := strings.Cut(q.Cursor, ".")
	var eventErr, endpointErr error
	f.Before.Event, eventErr = store.ParseEventID(event)
	f.Before.Endpoint, endpointErr = store.ParseEndpointID(endpoint)
	if errors.Join(eventErr, endpointErr) != nil {
		return f, errBadCursor
	}
	return f, nil
}

func (s *server) listDeliveries(ctx context.Context, in *deliveryQuery) (*answer[page[DeliveryState]], error) {
	filter, err := in.filter()
	if err != nil {
		return nil, err
	}
	found, next, err := s.Store.Deliveries(ctx, filter)
	listed := page[DeliveryState]{Items: []DeliveryState{}}
	for _, d := range found {
		listed.Items = append(listed.Items, s.showDelivery(d))
	}
	if next != (store.Key{}) {
		listed.NextCursor = next.Event.String() + "." + next.Endpoint.String()
	}
	return &answer[page[DeliveryState]]{listed}, err
}
