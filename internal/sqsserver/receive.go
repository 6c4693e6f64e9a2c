package sqsserver

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hookforge/hookforge/service/queue"
	"github.com/segmentio/encoding/json"
)

type receiveRequest struct {
	addressed
	MaxNumberOfMessages         *int
	WaitTimeSeconds             *int
	VisibilityTimeout           *int
	AttributeNames              []string // the older name of the next field
	MessageSystemAttributeNames []string
	MessageAttributeNames       []string
}

type received struct {
	MessageID              string `json:"MessageId"`
	ReceiptHandle          queue.Receipt
	Body                   string
	MD5OfBody              string
	Attributes             *systemAttributes `json:",omitempty"`
	MessageAttributes      json.RawMessage   `json:",omitempty"`
	MD5OfMessageAttributes string            `json:",omitempty"`
}

type systemAttributes struct {
	ApproximateReceiveCount          string `json:",omitempty"`
	ApproximateFirstReceiveTimestamp string `json:",omitempty"`
	SentTimestamp                    string `json:",omitempty"`
	SenderID                         string `json:"SenderId,omitempty"`
	MessageGroupID                   string `json:"MessageGroupId,omitempty"`
	AWSTraceHeader                   string `json:",omitempty"`
}

func (s *Server) receive(r *http.Request, q *namedQueue, request *receiveRequest) (any, *Error) {
	defaults := q.settings.Load()
	limit, badLimit := number("MaxNumberOfMessages", request.MaxNumberOfMessages, 1, 1, queue.MaxBatch)
	wait, badWait := number("WaitTimeSeconds", request.WaitTimeSeconds, defaults.wait, 0, maxWait)
	visibility, badVisibility := number("VisibilityTimeout", request.VisibilityTimeout, defaults.visibility, 0, maxVisibility)
	if refusal := cmp.Or(badLimit, badWait, badVisibility); refusal != nil {
		return nil, refusal
	}
	messages, err := q.Receive(r.Context(), limit, seconds(wait), seconds(visibility))
	if err != nil {
		return nil, Unavailable
	}
	if most := cmp.Or(s.options.InFlightLimit, queue.MaxInFlight); len(messages) == 0 && wait == 0 && q.Counts().InFlight >= most {
		return nil, overLimit("The queue has reached its limit of %d messages in flight.", most)
	}
	now, wanted := time.Now().UnixMilli(), slices.Concat(request.AttributeNames, request.MessageSystemAttributeNames)
	answer := make([]received, len(messages))
	for i, got := range messages {
		m := got.Value
		m.firstReceived.CompareAndSwap(0, now)
		chosen := m.attributes.matching(request.MessageAttributeNames)
		answer[i] = received{
			MessageID:              m.id,
			ReceiptHandle:          q.Receipt(got.Handle),
			Body:                   m.body,
			MD5OfBody:              m.bodyMD5,
			Attributes:             s.systemAttributes(got, wanted),
			MessageAttributes:      chosen.json,
			MD5OfMessageAttributes: chosen.checksum,
		}
	}
	return struct {
		Messages []received `json:",omitempty"`
	}{answer}, nil
}

func (s *Server) systemAttributes(got queue.Received[*message], wanted []string) *systemAttributes {
	if len(wanted) == 0 {
		return nil
	}
	all := slices.Contains(wanted, "All")
	wants := func(name string) bool { return all || slices.Contains(wanted, name) }
	var a systemAttributes
	if wants("ApproximateReceiveCount") {
		a.ApproximateReceiveCount = strconv.Itoa(got.Receives)
	}
	if wants("ApproximateFirstReceiveTimestamp") {
		a.ApproximateFirstReceiveTimestamp = strconv.FormatInt(got.Value.firstReceived.Load(), 10)
	}
	if wants("SentTimestamp") {
		a.SentTimestamp = strconv.FormatInt(s.broker.Time(got.Sent).UnixMilli(), 10)
	}
	if wants("SenderId") {
		a.SenderID = account
	}
	if wants("MessageGroupId") {
		a.MessageGroupID = got.Value.group
	}
	if wants("AWSTraceHeader") {
		a.AWSTraceHeader = got.Value.trace
	}
	return &a
}
