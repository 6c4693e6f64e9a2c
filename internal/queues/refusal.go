package queues

import (
	"net/http"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/segmentio/encoding/json"
)

// refuseWith and withhold are the parts that several faults are made of.
func refuseWith(refusal *sqsserver.Error) meet {
	return func(in *injection, w http.ResponseWriter, c call) {
		if in.applies() {
			refusal.Write(w)
			return
		}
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
		if json.Unmarshal(raw, &entry) == nil && in.applies() {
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
