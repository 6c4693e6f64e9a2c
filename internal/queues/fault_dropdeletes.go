package queues

import (
	"net/http"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

var dropDeletesFault = Kind{name: "drop-deletes", Traits: recurring, Defaults: Params{Chance: 0.5}, meet: dropDeletes}

// dropDeletes reports success for deletes that it never passed on.
func dropDeletes(in *injection, w http.ResponseWriter, c call) {
	switch {
	case c.operation == "DeleteMessageBatch":
		withhold(in, w, c, func(answer *batchAnswer, id string) {
			answer.Successful = append(answer.Successful, encode(batchEntry{id}))
		})
	case c.operation == "DeleteMessage" && in.applies():
		sqsserver.WriteJSON(w, http.StatusOK, struct{}{})
	default:
		c.pass(w)
	}
}
