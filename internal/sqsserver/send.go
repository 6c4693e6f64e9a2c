package sqsserver

import (
	"crypto/md5"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/hookforge/hookforge/service/queue"
)

type sendEntry struct {
	entry
	MessageBody             string
	DelaySeconds            *int
	MessageAttributes       map[string]attributeValue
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
	out, refusal := request.check(q.settings.Load())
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
	total := 0
	for i := range request.Entries {
		total += request.Entries[i].size()
	}
	if total > queue.MaxBytes {
		return nil, batchTooLong("A batch holds at most %d bytes, not %d.", queue.MaxBytes, total)
	}
	answer := newBatchAnswer[sent](len(request.Entries))
	accepted := make([]outgoing, 0, queue.MaxBatch)
	for i := range request.Entries {
		e := &request.Entries[i]
		out, refusal := e.check(q.settings.Load())
		if answer.add(e.ID, out.answer, refusal); refusal == nil {
			accepted = append(accepted, out)
		}
	}
	q.Update(func(c *core, now time.Duration) {
		for _, out := range accepted {
			c.Send(now, out.message, out.delay)
		}
	})
	return answer, nil
}

func (e *sendEntry) size() int {
	size := len(e.MessageBody)
	for name, a := range e.MessageAttributes {
		size += len(name) + len(a.DataType) + len(a.StringValue) + len(a.BinaryValue)
	}
	return size
}

func (e *sendEntry) check(limits *settings) (outgoing, *Error) {
	const traceHeader = "AWSTraceHeader"
	trace := e.MessageSystemAttributes[traceHeader].StringValue
	switch {
	case e.MessageBody == "":
		return outgoing{}, missingParameter("The message has no MessageBody.")
	case e.size() > limits.maxBytes:
		return outgoing{}, invalidParameter("A message holds at most %d bytes, not %d.", limits.maxBytes, e.size())
	case !isText(e.MessageBody):
		return outgoing{}, invalidContents("The message has a control character, or another that SQS does not carry.")
	case e.MessageDeduplicationID != "":
		return outgoing{}, invalidParameter("MessageDeduplicationId is for FIFO queues only.")
	case len(e.MessageSystemAttributes) > min(len(trace), 1):
		return outgoing{}, invalidParameter("The only system attribute that can be sent is %s.", traceHeader)
	}
	delay, refusal := number("DelaySeconds", e.DelaySeconds, limits.delay, 0, maxDelay)
	if refusal != nil {
		return outgoing{}, refusal
	}
	list, refusal := readAttributes(e.MessageAttributes)
	if refusal != nil {
		return outgoing{}, refusal
	}
	m := &message{id: uuid.New(), body: e.MessageBody, bodyMD5: md5.Sum([]byte(e.MessageBody)), attributes: list, group: e.MessageGroupID, trace: trace}
	answer := sent{e.ID, m.id.String(), hex.EncodeToString(m.bodyMD5[:]), list.checksum(), ""}
	if trace != "" {
		answer.MD5OfMessageSystemAttributes = attributes{{traceHeader, "String", trace}}.checksum()
	}
	return outgoing{m, seconds(delay), answer}, nil
}
