package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// EndpointOptions are the fields that are optional both in creating and in changing.
type EndpointOptions struct {
	EventTypes    *[]string     `json:"eventTypes,omitempty" maxItems:"1000" nullable:"false" doc:"The types that it takes. An empty list means none."`
	AllEventTypes *bool         `json:"allEventTypes,omitempty" doc:"It takes every type, as a new endpoint does unless eventTypes is given."`
	RateLimit     *float64      `json:"rateLimit,omitempty" minimum:"0" maximum:"1000000" doc:"Attempts a second, from each replica. Zero means no limit."`
	Signature     *store.Scheme `json:"signature,omitempty" enum:"hookforge,standard-webhooks"`
}

type newEndpoint struct {
	URL string `json:"url" maxLength:"2048"`
	EndpointOptions
}

type endpointChange struct {
	URL      *string `json:"url,omitempty" maxLength:"2048"`
	Disabled *bool   `json:"disabled,omitempty" doc:"A disabled endpoint's deliveries become DEAD, and can be replayed."`
	EndpointOptions
}

type rotation struct {
	OverlapSeconds *int `json:"overlapSeconds,omitempty" minimum:"0" maximum:"2592000" doc:"How long the old secret also signs. A day by default."`
}

type endpoint struct {
	ID            string       `json:"id"`
	URL           string       `json:"url"`
	Secret        string       `json:"secret,omitempty" doc:"Only in the answer that creates or rotates it."`
	EventTypes    []string     `json:"eventTypes" nullable:"false"`
	AllEventTypes bool         `json:"allEventTypes"`
	RateLimit     float64      `json:"rateLimit"`
	Signature     store.Scheme `json:"signature"`
	Disabled      bool         `json:"disabled"`
	CreatedAt     time.Time    `json:"createdAt"`
}

// PathID is the ID in a call's path.
type PathID struct {
	ID string `path:"id"`
}

// Paging is how a listing is walked.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" doc:"The nextCursor of the page before."`
}

type page[T any] struct {
	Items      []T    `json:"items" nullable:"false"`
	NextCursor string `json:"nextCursor,omitempty" doc:"Absent on the last page. An earlier page may be short, or empty."`
}

var errBadCursor = invalid("cursor is not one that this listing gave")

func showEndpoint(e *store.Endpoint) endpoint {
	return endpoint{
		ID: e.ID.String(), URL: e.URL, EventTypes: append([]string{}, e.EventTypes...), AllEventTypes: e.AllTypes,
		RateLimit: e.RateLimit, Signature: e.Signature, Disabled: e.Closed != policy.NoReason, CreatedAt: e.ID.Created().UTC(),
	}
}

func showWithSecret(e *store.Endpoint) endpoint {
	shown := showEndpoint(e)
	shown.Secret = e.Secret
	return shown
}

// about runs a call on what an ID names, and says which ID was not found.
func about[ID, T any](kind, text string, parse func(string) (ID, error), call func(ID) (T, error)) (found T, err error) {
	id, err := parse(text)
	if err == nil {
		found, err = call(id)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%s %q: %w", kind, text, err)
	}
	return found, err
}

func (p PathID) endpoint(show func(*store.Endpoint) endpoint, call func(store.EndpointID) (*store.Endpoint, error)) (*answer[endpoint], error) {
	e, err := about("endpoint", p.ID, store.ParseEndpointID, call)
	if err != nil {
		return nil, err
	}
	return &answer[endpoint]{show(e)}, nil
}

func (s *server) check(ctx context.Context, c endpointChange) error {
	if c.URL != nil {
		if err := s.Guard.CheckURL(ctx, *c.URL); err != nil {
			return invalid("url: " + err.Error())
		}
	}
	types := *cmp.Or(c.EventTypes, new([]string))
	if len(types) > 0 && c.AllEventTypes != nil && *c.AllEventTypes {
		return invalid("allEventTypes cannot be true beside a list of eventTypes")
	}
	for i, eventType := range types {
		if err := checkType(fmt.Sprintf("eventTypes[%d]", i), eventType); err != nil {
			return err
		}
	}
	return nil
}

func (c endpointChange) apply(e *store.Endpoint) {
	e.URL = *cmp.Or(c.URL, &e.URL)
	if c.EventTypes != nil {
		e.EventTypes, e.AllTypes = *c.EventTypes, false
	}
	if e.AllTypes = *cmp.Or(c.AllEventTypes, &e.AllTypes); e.AllTypes {
		e.EventTypes = nil
	}
	e.RateLimit = *cmp.Or(c.RateLimit, &e.RateLimit)
	e.Signature = *cmp.Or(c.Signature, &e.Signature)
	if c.Disabled != nil {
		if e.Closed = policy.NoReason; *c.Disabled {
			e.Closed = policy.Disabled
		}
	}
}

func (s *server) createEndpoint(ctx context.Context, in *struct{ Body newEndpoint }) (*answer[endpoint], error) {
	change := endpointChange{URL: &in.Body.URL, EndpointOptions: in.Body.EndpointOptions}
	if err := s.check(ctx, change); err != nil {
		return nil, err
	}
	e := store.Endpoint{AllTypes: true, Signature: store.HookForge}
	change.apply(&e)
	created, err := s.Store.CreateEndpoint(e)
	if err != nil {
		return nil, err
	}
	return &answer[endpoint]{showWithSecret(created)}, nil
}

func (s *server) readEndpoint(ctx context.Context, in *PathID) (*answer[endpoint], error) {
	return in.endpoint(showEndpoint, func(id store.EndpointID) (*store.Endpoint, error) { return s.Store.Endpoint(ctx, id) })
}

func (s *server) changeEndpoint(ctx context.Context, in *struct {
	PathID
	Body endpointChange
},
) (*answer[endpoint], error) {
	if err := s.check(ctx, in.Body); err != nil {
		return nil, err
	}
	return in.endpoint(showEndpoint, func(id store.EndpointID) (*store.Endpoint, error) {
		return s.Store.UpdateEndpoint(id, in.Body.apply)
	})
}

func (s *server) rotateSecret(_ context.Context, in *struct {
	PathID
	Body *rotation
},
) (*answer[endpoint], error) {
	overlap := 24 * time.Hour
	if in.Body != nil && in.Body.OverlapSeconds != nil {
		overlap = time.Duration(*in.Body.OverlapSeconds) * time.Second
	}
	return in.endpoint(showWithSecret, func(id store.EndpointID) (*store.Endpoint, error) {
		return s.Store.UpdateEndpoint(id, func(e *store.Endpoint) { e.Rotate(time.Now().Add(overlap)) })
	})
}

func (s *server) deleteEndpoint(_ context.Context, in *PathID) (*struct{}, error) {
	return about("endpoint", in.ID, store.ParseEndpointID, func(id store.EndpointID) (*struct{}, error) {
		return nil, s.Store.DeleteEndpoint(id)
	})
}

func (s *server) listEndpoints(ctx context.Context, in *Paging) (*answer[page[endpoint]], error) {
	after, err := store.ParseEndpointID(in.Cursor)
	if err != nil && in.Cursor != "" {
		return nil, errBadCursor
	}
	found, err := s.Store.Endpoints(ctx, after, in.Limit+1)
	listed := page[endpoint]{Items: []endpoint{}}
	if len(found) > in.Limit {
		found, listed.NextCursor = found[:in.Limit], found[in.Limit-1].ID.String()
	}
	for _, e := range found {
		listed.Items = append(listed.Items, showEndpoint(e))
	}
	return &answer[page[endpoint]]{listed}, err
}
