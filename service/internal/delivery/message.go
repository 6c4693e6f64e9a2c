package delivery

import (
	"errors"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/queue"
)

const generationAttribute = "generation"

// ticket is all that a job's message says.
type ticket struct {
	key        store.Key
	generation int64
}

func (t ticket) message() queue.Outgoing {
	return queue.Outgoing{
		Body:       `{"eventId":"` + t.key.Event.String() + `","endpointId":"` + t.key.Endpoint.String() + `"}`,
		Attributes: map[string]string{generationAttribute: strconv.FormatInt(t.generation, 10)},
	}
}

// readTicket logs a message that is not a job, which its caller then deletes.
func (s *Setup) readTicket(m queue.Message) (ticket, bool) {
	event, eventErr := store.ParseEventID(gjson.Get(m.Body, "eventId").Str)
	endpoint, endpointErr := store.ParseEndpointID(gjson.Get(m.Body, "endpointId").Str)
	generation, generationErr := strconv.ParseInt(m.Attributes[generationAttribute], 10, 64)
	if errors.Join(eventErr, endpointErr, generationErr) != nil {
		s.Metrics.poison.Inc()
		s.Log.Warn().Str("messageId", m.ID).Int("bytes", len(m.Body)).
			Msg("deleting a message that is not a job: it lacks a valid eventId, endpointId or generation attribute")
		return ticket{}, false
	}
	return ticket{store.Key{Event: event, Endpoint: endpoint}, generation}, true
}
