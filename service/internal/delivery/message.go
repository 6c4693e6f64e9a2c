package delivery

import (
	"errors"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/queue"
)

const (
	generationAttribute = "generation"
	queuedAttribute     = "queued" // when, in Unix microseconds of the store's clock
)

// ticket names a job.
type ticket struct {
	key        store.Key
	generation int64
}

// message is all that the queue is told of a job.
type message struct {
	ticket
	queued time.Time
}

func (m message) outgoing() queue.Outgoing {
	return queue.Outgoing{
		Body: `{"eventId":"` + m.key.Event.String() + `","endpointId":"` + m.key.Endpoint.String() + `"}`,
		Attributes: map[string]string{
			generationAttribute: strconv.FormatInt(m.generation, 10),
			queuedAttribute:     strconv.FormatInt(m.queued.UnixMicro(), 10),
		},
	}
}

// queuedAt is when a job was made. One that does not say is no older than its event.
func queuedAt(m queue.Message, t ticket) time.Time {
	if micros, err := strconv.ParseInt(m.Attributes[queuedAttribute], 10, 64); err == nil {
		return time.UnixMicro(micros)
	}
	return t.key.Event.Created()
}

// readTicket logs a message that is not a job, which its caller then deletes.
func (s *Setup) readTicket(m queue.Message) (ticket, bool) {
	event, eventErr := store.ParseEventID(gjson.Get(m.Body, "eventId").Str)
	endpoint, endpointErr := store.ParseEndpointID(gjson.Get(m.Body, "endpointId").Str)
	generation, generationErr := strconv.ParseInt(m.Attributes[generationAttribute], 10, 64)
	if errors.Join(eventErr, endpointErr, generationErr) != nil {
		s.Metrics.malformed.Inc()
		s.Log.Warn().Str("messageId", m.ID).Int("bytes", len(m.Body)).
			Msg("deleting a message that is not a job: it lacks a valid eventId, endpointId or generation attribute")
		return ticket{}, false
	}
	return ticket{store.Key{Event: event, Endpoint: endpoint}, generation}, true
}
