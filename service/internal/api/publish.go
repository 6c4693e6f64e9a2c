package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/danielgtaylor/huma/v2"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

const (
	eventsPath = "/v1/events"
	maxName    = 255 // bytes in an event type or an idempotency key
)

type newEvent struct {
	EndpointID string          `json:"endpointId,omitempty" doc:"The one endpoint to deliver to. Give this or type."`
	Type       string          `json:"type,omitempty" doc:"Delivers to every endpoint that takes this type."`
	Payload    json.RawMessage `json:"payload" doc:"Any JSON up to 256 KiB. It is delivered byte for byte."`
}

type acceptedEvent struct {
	ID     string `json:"id"`
	Status string `json:"status" enum:"PENDING,RETRYING,DELIVERED,DEAD,UNROUTED"`
}

// publish answers 202 only once the event is committed.
func (s *server) publish(w http.ResponseWriter, request *http.Request, body []byte) error {
	if r := checkQuery(request.URL.RawQuery, nil); r != nil {
		return r
	}
	p, err := parseEvent(body)
	if err != nil {
		return err
	}
	if p.IdempotencyKey = request.Header.Get("Idempotency-Key"); len(p.IdempotencyKey) > maxName {
		return invalid("Idempotency-Key may be 255 bytes at most")
	}
	if s.intake != nil && !s.intake.Allow() {
		return tooBusy("events are arriving faster than the rate limit", max(time.Duration(float64(time.Second)/s.RateLimit), 1))
	}
	if err := s.Store.Publish(p); errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("endpoint %s: %w", p.Endpoint, err)
	} else if err != nil {
		return err
	}

	status := firstStatus(p.Routes)
	if p.Repeated {
		event, err := s.Store.Event(context.Background(), p.ID)
		if err != nil {
			return err
		}
		status = eventStatus(event.Deliveries)
	} else {
		s.accepted.Inc()
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusAccepted)
	_, _ = io.WriteString(w, `{"id":"`+p.ID.String()+`","status":"`+status+"\"}\n")
	return nil
}

func firstStatus(routes []*store.Endpoint) string {
	switch {
	case len(routes) == 0:
		return unrouted
	case slices.ContainsFunc(routes, func(e *store.Endpoint) bool { return e.Closed == policy.NoReason }):
		return policy.Pending.String()
	default:
		return policy.Dead.String()
	}
}

func parseEvent(body []byte) (*store.Publication, error) {
	event, err := decodeEvent(body)
	switch {
	case err != nil:
		return nil, err
	case len(event.Payload) > maxPayload:
		return nil, errTooLarge
	case len(event.Payload) == 0 || string(event.Payload) == "null":
		return nil, invalid("payload is required")
	case (event.EndpointID == "") == (event.Type == ""):
		return nil, invalid("give either endpointId or type")
	}
	p := &store.Publication{Type: event.Type, Payload: event.Payload}
	if event.Type != "" {
		return p, checkType("type", event.Type)
	}
	if p.Endpoint, err = store.ParseEndpointID(event.EndpointID); err != nil {
		return nil, fmt.Errorf("endpointId: %w", err)
	}
	return p, nil
}

// decodeEvent leaves two cases to the slower standard decoder: a body that
// could be deep, since it alone limits nesting, and one at fault, since it says where.
func decodeEvent(body []byte) (event newEvent, err error) {
	if bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) <= 1000 {
		rest, err := fastjson.Parse(body, &event, fastjson.DisallowUnknownFields|fastjson.DontCopyRawMessage)
		if err == nil && len(rest) == 0 {
			return event, nil
		}
	}
	event = newEvent{}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(struct{}))); ok {
		return event, problem(http.StatusBadRequest, fmt.Sprintf("the body is not valid JSON: %v, at byte %d", syntax, syntax.Offset))
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&event)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field == "" {
		return event, invalid("the body must be a JSON object")
	} else if ok {
		return event, invalid(mismatch.Field + " must be a string")
	} else if err != nil {
		return event, invalid(strings.TrimPrefix(err.Error(), "json: ") + ": an event has endpointId or type, and payload")
	}
	return event, nil
}

func checkType(field, eventType string) error {
	if eventType == "" || len(eventType) > maxName || strings.ContainsFunc(eventType, unicode.IsControl) {
		return invalid(field + ": an event type is 1 to 255 bytes, without control characters")
	}
	return nil
}

// describePublish adds to the OpenAPI document the one call that huma does not serve.
func describePublish(document *huma.OpenAPI) {
	content := func(mediaType string, of reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaType: {Schema: document.Components.Schemas.Schema(of, true, "")}}
	}
	responses := map[string]*huma.Response{
		"202": {Description: "The event is stored.", Content: content("application/json", reflect.TypeFor[acceptedEvent]())},
	}
	for status, meaning := range map[string]string{
		"400": "The body is not JSON in UTF-8.",
		"404": "No such endpoint.",
		"409": "The idempotency key was used for a different event.",
		"413": "The payload is over 256 KiB.",
		"422": "A field is missing, unknown or wrong.",
		"429": "Over the rate limit, or overloaded. See Retry-After.",
		"503": "The event may not have been stored. Send it again with the same idempotency key.",
	} {
		responses[status] = &huma.Response{Description: meaning, Content: content(problemType, reflect.TypeFor[huma.ErrorModel]())}
	}
	document.AddOperation(&huma.Operation{
		OperationID: "publish-event", Method: http.MethodPost, Path: eventsPath, Summary: "Publish an event",
		Parameters: []*huma.Param{{
			Name: "Idempotency-Key", In: "header", Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(maxName)},
			Description: "Sending the same event with the same key again returns the first one.",
		}},
		RequestBody: &huma.RequestBody{Required: true, Content: content("application/json", reflect.TypeFor[newEvent]())},
		Responses:   responses,
	})
}
