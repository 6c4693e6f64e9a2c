package sqsserver

import (
	"net/http"
	"time"

	"github.com/hookforge/hookforge/service/queue"
)

// receiptEntry asks to delete a received message, or to change its visibility.
type receiptEntry struct {
	entry
	ReceiptHandle     queue.Receipt
	VisibilityTimeout *int
}

type receiptRequest struct {
	addressed
	receiptEntry
}

type receiptAction func(c *core, now time.Duration, handle queue.Handle, e *receiptEntry) *Error

func deleteMessage(c *core, _ time.Duration, handle queue.Handle, _ *receiptEntry) *Error {
	c.Delete(handle)
	return nil
}

func changeVisibility(c *core, now time.Duration, handle queue.Handle, e *receiptEntry) *Error {
	if e.VisibilityTimeout == nil {
		return missingParameter("The change has no VisibilityTimeout.")
	}
	timeout, refusal := number("VisibilityTimeout", e.VisibilityTimeout, 0, 0, maxVisibility)
	if refusal != nil {
		return refusal
	}
	if err := c.ChangeVisibility(now, handle, seconds(timeout)); err != nil {
		return invalidParameter("The visibility change was %v.", err)
	}
	return nil
}

func (act receiptAction) on(q *namedQueue, c *core, now time.Duration, e *receiptEntry) *Error {
	handle, err := q.Handle(e.ReceiptHandle)
	if err != nil {
		return invalidReceipt("%.80q is not a receipt handle of the queue %s.", e.ReceiptHandle, q.name)
	}
	return act(c, now, handle, e)
}

func single(act receiptAction) queueCall[receiptRequest] {
	return func(_ *Server, _ *http.Request, q *namedQueue, request *receiptRequest) (_ any, refusal *Error) {
		q.Update(func(c *core, now time.Duration) { refusal = act.on(q, c, now, &request.receiptEntry) })
		return done{}, refusal
	}
}

func batched(act receiptAction) queueCall[batchRequest[receiptEntry]] {
	return func(_ *Server, _ *http.Request, q *namedQueue, request *batchRequest[receiptEntry]) (any, *Error) {
		if refusal := request.check(); refusal != nil {
			return nil, refusal
		}
		answer := newBatchAnswer[entry](len(request.Entries))
		q.Update(func(c *core, now time.Duration) {
			for i := range request.Entries {
				e := &request.Entries[i]
				answer.add(e.ID, e.entry, act.on(q, c, now, e))
			}
		})
		return answer, nil
	}
}
