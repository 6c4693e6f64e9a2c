package queues

import (
	"net/http"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

var partialBatchFault = Kind{name: "partial-batch", Traits: recurring, Defaults: Params{Chance: 0.3}, meet: partialBatch}

// partialBatch fails some entries of a batch call that answers 200. A call with
// one entry in place of a batch fails whole, so that the fault reaches every sender.
func partialBatch(in *injection, w http.ResponseWriter, c call) {
	switch c.operation {
	case "SendMessageBatch", "DeleteMessageBatch", "ChangeMessageVisibilityBatch":
		withhold(in, w, c, func(answer *batchAnswer, id string) {
			answer.Failed = append(answer.Failed, sqsserver.Internal.Entry(id))
		})
	case "SendMessage", "DeleteMessage", "ChangeMessageVisibility":
		refuseWith(sqsserver.Internal)(in, w, c)
	default:
		c.pass(w)
	}
}
