package sqsserver

import (
	"cmp"
	"crypto/md5"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/hookforge/hookforge/service/queue"
	"github.com/segmentio/encoding/json"
)

type sendEntry struct {
	entry
	MessageBody             string
	DelaySeconds            *int
	MessageAttributes       json.RawMessage
	MessageSystemAttributes map[string]attributeValue
	MessageGroupID          string `json:"MessageGroupId"`
	MessageDeduplicationID  string `json:"MessageDeduplicationId"`
}

type sendRequest struct {
	addressed
	sendEntry
}

type sent struct {
	ID                           string `json:"Id,omitempty"`
	MessageID                    string `json:"MessageId"`
	MD5OfMessageBody             string
	MD5OfMessageAttributes       string `json:",omitempty"`
	MD5OfMessageSystemAttributes string `json:",omitempty"`
}

// outgoing is an entry that has been checked, and can be sent.
type outgoing struct {
	message *message
	delay   time.Duration
	answer  sent
}

func (s *Server) send(_ *http.Request, q *namedQueue, request *sendRequest) (any, *Error) {
	out, refusal := request.check(q)
	if refusal != nil {
		return nil, refusal
	}
	q.Update(func(c *core, now time.Duration) { c.Send(now, out.message, out.delay) })
	return out.answer, nil
}

func (s *Server) sendBatch(_ *http.Request, q *namedQueue, request *batchRequest[sendEntry]) (any, *Error) {
	if refusal := request.check(); refusal != nil {
		return nil, refusal
	}
	answer := newBatchAnswer[sent](len(request.Entries))
	accepted, total := make([]outgoing, 0, queue.MaxBatch), 0
	for i := range request.Entries {
		e := &request.Entries[i]
		out, refusal := e.check(q)
		total += len(e.MessageBody)
		if answer.add(e.ID, out.answer, refusal); refusal == nil {
			accepted, total = append(accepted, out), total+out.message.attributes.size
		}
	}
	if total > queue.MaxBytes {
		return nil, batchTooLong("A batch holds at most %d bytes, not %d.", queue.MaxBytes, total)
	}
	q.Update(func(c *core, now time.Duration) {
		for _, out := range accepted {
			c.Send(now, out.message, out.delay)
		}
	})
	return answer, nil
}

func (e *sendEntry) check(q *namedQueue) (outgoing, *Error) {
	const traceHeader = "AWSTraceHeader"
	limits, trace := q.settings.Load(), e.MessageSystemAttributes[traceHeader].StringValue
	delay, badDelay := number("DelaySeconds", e.DelaySeconds, limits.delay, 0, maxDelay)
	attributes, badAttributes := q.readAttributes(e.MessageAttributes)
	if refusal := cmp.Or(badDelay, badAttributes); refusal != nil {
		return outgoing{}, refusal
	}
	switch size := len(e.MessageBody) + attributes.size; {
	case e.MessageBody == "":
		return outgoing{}, missingParameter("The message has no MessageBody.")
	case size > limits.maxBytes:
		return outgoing{}, invalidParameter("A message holds at most %d bytes, not %d.", limits.maxBytes, size)
	case !isText(e.MessageBody):
		return outgoing{}, invalidContents("The message has a control character, or another that SQS does not carry.")
	case e.MessageDeduplicationID != "":
		return outgoing{}, invalidParameter("MessageDeduplicationId is for FIFO queues only.")
	case len(e.MessageSystemAttributes) > min(len(trace), 1):
		return outgoing{}, invalidParameter("The only system attribute that can be sent is %s.", traceHeader)
	}
	sum := md5.Sum([]byte(e.MessageBody))
	m := &message{id: uuid.NewString(), body: e.MessageBody, bodyMD5: hex.EncodeToString(sum[:]), attributes: attributes, group: e.MessageGroupID, trace: trace}
	answer := sent{e.ID, m.id, m.bodyMD5, attributes.checksum, newAttributes(e.MessageSystemAttributes).checksum}
	return outgoing{m, seconds(delay), answer}, nil
}
