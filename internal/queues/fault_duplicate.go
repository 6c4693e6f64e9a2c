package queues

import (
	"net/http"
	"sync"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
)

var duplicateFault = Kind{name: "duplicate", Traits: oneOff, Defaults: Params{Chance: 0.5}, newMeet: func() meet {
	return (&copies{waiting: map[string][]json.RawMessage{}, made: map[string]bool{}}).duplicate
}}

type receiveAnswer struct {
	Messages []json.RawMessage `json:",omitempty"`
}

// duplicate gives a message that was just received to the queue's next receive
// as well, with the same ID, receipt and count. That is exactly one extra
// receive. Sending it twice would instead give the copy a whole set of retries.
func (held *copies) duplicate(in *injection, w http.ResponseWriter, c call) {
	if c.operation != receiveOperation || !json.Valid(c.body) {
		c.pass(w)
		return
	}
	name := c.queueName()
	answer := receiveAnswer{held.take(name, max(int(c.field("MaxNumberOfMessages").Int()), 1), in.count)}
	if len(answer.Messages) == 0 {
		if !c.ask(w, &answer) {
			return
		}
		for _, message := range answer.Messages {
			if in.draw() {
				held.keep(name, message)
			}
		}
	}
	sqsserver.WriteJSON(w, http.StatusOK, answer)
}

// copies are the messages that wait to be received again.
type copies struct {
	mu      sync.Mutex
	waiting map[string][]json.RawMessage // by queue
	made    map[string]bool              // by message ID: each is copied once at most
}

func (held *copies) keep(queueName string, message json.RawMessage) {
	id := gjson.GetBytes(message, "MessageId").Str
	held.mu.Lock()
	defer held.mu.Unlock()
	if !held.made[id] {
		held.waiting[queueName], held.made[id] = append(held.waiting[queueName], message), true
	}
}

func (held *copies) take(queueName string, limit int, allowed func() bool) (taken []json.RawMessage) {
	held.mu.Lock()
	defer held.mu.Unlock()
	for len(taken) < limit && len(held.waiting[queueName]) > 0 && allowed() {
		taken, held.waiting[queueName] = append(taken, held.waiting[queueName][0]), held.waiting[queueName][1:]
	}
	return taken
}
