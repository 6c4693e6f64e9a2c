package queues

import (
	"net/http"
	"time"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/segmentio/encoding/json"
)

func refuseWith(refusal *sqsserver.Error) func(*injection, http.ResponseWriter, call) {
	return func(in *injection, w http.ResponseWriter, c call) {
		if in.strikes() {
			refusal.Write(w)
			return
		}
		c.pass(w)
	}
}

// slow holds the request rather than the answer, so that it eats no visibility timeout unseen.
func slow(in *injection, w http.ResponseWriter, c call) {
	if in.strikes() {
		select {
		case <-time.After(in.Delay):
		case <-c.request.Context().Done():
			sqsserver.Unavailable.Write(w)
			return
		}
	}
	c.pass(w)
}

// dropDeletes reports success for deletes that it never passed on.
func dropDeletes(in *injection, w http.ResponseWriter, c call) {
	switch {
	case c.operation == "DeleteMessageBatch":
		withhold(in, w, c, func(answer *batchAnswer, id string) {
			answer.Successful = append(answer.Successful, encode(batchEntry{id}))
		})
	case c.operation == "DeleteMessage" && in.strikes():
		sqsserver.WriteJSON(w, http.StatusOK, struct{}{})
	default:
		c.pass(w)
	}
}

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

type batchAnswer = sqsserver.BatchAnswer[json.RawMessage]

type batchEntry struct {
	ID string `json:"Id"`
}

// withhold keeps some of a batch's entries from the back end, and lets report answer for each.
func withhold(in *injection, w http.ResponseWriter, c call, report func(answer *batchAnswer, id string)) {
	var request struct {
		QueueURL string `json:"QueueUrl"`
		Entries  []json.RawMessage
	}
	if json.Unmarshal(c.body, &request) != nil || len(request.Entries) == 0 {
		c.pass(w)
		return
	}
	var passed []json.RawMessage
	answer := batchAnswer{Successful: []json.RawMessage{}, Failed: []sqsserver.FailedEntry{}}
	for _, raw := range request.Entries {
		var entry batchEntry
		if json.Unmarshal(raw, &entry) == nil && in.strikes() {
			report(&answer, entry.ID)
		} else {
			passed = append(passed, raw)
		}
	}
	if len(passed) > 0 {
		request.Entries = passed
		c.body = encode(request)
		var rest batchAnswer
		if !c.ask(w, &rest) {
			return
		}
		answer.Successful, answer.Failed = append(answer.Successful, rest.Successful...), append(answer.Failed, rest.Failed...)
	}
	sqsserver.WriteJSON(w, http.StatusOK, answer)
}

// encode is for values made of strings and of JSON already parsed, which cannot fail.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
