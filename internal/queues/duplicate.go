package queues

import (
	"net/http"
	"sync"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/segmentio/encoding/json"
)

type receiveAnswer struct {
	Messages []json.RawMessage `json:",omitempty"`
}

// duplicate gives a message that was just received to the queue's next receive
// as well, with the same ID, receipt and count. That is exactly one extra
// receive. Sending it twice would instead give the copy a whole set of retries.
func duplicate(in *injection, w http.ResponseWriter, c call) {
	var request struct{ MaxNumberOfMessages int }
	if c.operation != receiveOperation || json.Unmarshal(c.body, &request) != nil {
		c.pass(w)
		return
	}
	name := c.queueName()
	answer := receiveAnswer{in.copies.take(name, max(request.MaxNumberOfMessages, 1), in.count)}
	if len(answer.Messages) == 0 {
		if !c.ask(w, &answer) {
			return
		}
		for _, message := range answer.Messages {
			if in.draw() {
				in.copies.keep(name, message)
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

func (c *copies) keep(queueName string, raw json.RawMessage) {
	var message struct {
		ID string `json:"MessageId"`
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if json.Unmarshal(raw, &message) != nil || c.made[message.ID] {
		return
	}
	if c.made == nil {
		c.waiting, c.made = map[string][]json.RawMessage{}, map[string]bool{}
	}
	c.waiting[queueName], c.made[message.ID] = append(c.waiting[queueName], raw), true
}

func (c *copies) take(queueName string, limit int, allowed func() bool) (taken []json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(taken) < limit && len(c.waiting[queueName]) > 0 && allowed() {
		taken, c.waiting[queueName] = append(taken, c.waiting[queueName][0]), c.waiting[queueName][1:]
	}
	return taken
}
