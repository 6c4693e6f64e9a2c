package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
)

// callTimeout bounds each call, beyond its wait: the SDK has no read timeout.
const callTimeout = 10 * time.Second

// SQS is a Queue on Amazon SQS, or on anything that speaks its protocol.
type SQS struct {
	client *sqs.Client
	url    *string
}

// OpenSQS returns the queue at queueURL. It makes no request.
func OpenSQS(ctx context.Context, queueURL string, options SQSOptions) (*SQS, error) {
	if queueURL == "" {
		return nil, errors.New("the queue's URL is empty")
	}
	client, err := NewClient(ctx, queueURL, options)
	if err != nil {
		return nil, err
	}
	return NewSQS(client, queueURL), nil
}

// NewSQS returns the queue at queueURL, reached through client.
func NewSQS(client *sqs.Client, queueURL string) *SQS { return &SQS{client, &queueURL} }

// entryIDs are positions, because one batch can hold the same message twice.
var entryIDs = [MaxBatch]string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}

// splitAbove keeps a batch within what SQS takes, and within the older limit of some emulators.
const splitAbove = 256 << 10

// Send implements Queue. A batch too large for one request takes several.
func (q *SQS) Send(ctx context.Context, batch []Outgoing) (errs []error) {
	if errs, ok := checkBatch(ctx, len(batch)); !ok {
		return errs
	}
	for start, end := 0, 1; start < len(batch); start, end = end, end+1 {
		for size := batch[start].size(); end < len(batch); end++ {
			if size += batch[end].size(); size > splitAbove {
				break
			}
		}
		for i, err := range q.send(ctx, batch[start:end]) {
			errs = fail(errs, len(batch), start+i, err)
		}
	}
	return errs
}

func (q *SQS) send(ctx context.Context, batch []Outgoing) []error {
	return callBatch(ctx, len(batch), func(ctx context.Context) (int, []types.BatchResultErrorEntry, error) {
		entries := make([]types.SendMessageBatchRequestEntry, len(batch))
		for i := range batch {
			entries[i] = types.SendMessageBatchRequestEntry{
				Id:           &entryIDs[i],
				MessageBody:  &batch[i].Body,
				DelaySeconds: seconds(batch[i].Delay),
			}
			if i > 0 && batch[i].sameAttributes(&batch[i-1]) {
				entries[i].MessageAttributes = entries[i-1].MessageAttributes // each map takes a kilobyte
			} else {
				entries[i].MessageAttributes = batch[i].wireAttributes()
			}
		}
		out, err := q.client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: q.url, Entries: entries})
		if err != nil {
			return 0, nil, err
		}
		return len(out.Successful), out.Failed, nil
	})
}

var (
	allAttributes = []string{"All"}
	receiveCount  = []types.MessageSystemAttributeName{types.MessageSystemAttributeNameApproximateReceiveCount}
)

// Receive implements Queue. The SDK leaves a zero out of the request, so a
// zero wait or visibility means the queue's own setting.
func (q *SQS) Receive(ctx context.Context, limit int, wait, visibility time.Duration) ([]Message, error) {
	if err := checkReceive(limit, wait, visibility); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(max(wait, 0), MaxWait)+callTimeout)
	defer cancel()
	out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:                    q.url,
		MaxNumberOfMessages:         int32(limit),
		WaitTimeSeconds:             seconds(wait),
		VisibilityTimeout:           seconds(visibility),
		MessageAttributeNames:       allAttributes,
		MessageSystemAttributeNames: receiveCount,
	})
	if err != nil || len(out.Messages) == 0 {
		return nil, err
	}
	messages := make([]Message, len(out.Messages))
	for i, m := range out.Messages {
		receives, err := strconv.Atoi(m.Attributes[string(receiveCount[0])])
		if err != nil {
			return nil, fmt.Errorf("the queue gave a message without its %s", receiveCount[0])
		}
		messages[i] = Message{
			ID:       aws.ToString(m.MessageId),
			Body:     aws.ToString(m.Body),
			Receipt:  Receipt(aws.ToString(m.ReceiptHandle)),
			Receives: receives,
		}
		messages[i].readAttributes(m.MessageAttributes)
	}
	return messages, nil
}

// Delete implements Queue.
func (q *SQS) Delete(ctx context.Context, receipts []Receipt) []error {
	return callBatch(ctx, len(receipts), func(ctx context.Context) (int, []types.BatchResultErrorEntry, error) {
		entries := make([]types.DeleteMessageBatchRequestEntry, len(receipts))
		for i := range receipts {
			entries[i] = types.DeleteMessageBatchRequestEntry{Id: &entryIDs[i], ReceiptHandle: (*string)(&receipts[i])}
		}
		out, err := q.client.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: q.url, Entries: entries})
		if err != nil {
			return 0, nil, err
		}
		return len(out.Successful), out.Failed, nil
	})
}

// ChangeVisibility implements Queue.
func (q *SQS) ChangeVisibility(ctx context.Context, batch []VisibilityChange) []error {
	return callBatch(ctx, len(batch), func(ctx context.Context) (int, []types.BatchResultErrorEntry, error) {
		entries := make([]types.ChangeMessageVisibilityBatchRequestEntry, len(batch))
		for i := range batch {
			entries[i] = types.ChangeMessageVisibilityBatchRequestEntry{
				Id:                &entryIDs[i],
				ReceiptHandle:     (*string)(&batch[i].Receipt),
				VisibilityTimeout: seconds(batch[i].Timeout),
			}
		}
		out, err := q.client.ChangeMessageVisibilityBatch(ctx, &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: q.url, Entries: entries})
		if err != nil {
			return 0, nil, err
		}
		return len(out.Successful), out.Failed, nil
	})
}

// Describe implements Queue.
func (q *SQS) Describe(ctx context.Context) (Description, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl:       q.url,
		AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	if err != nil {
		return Description{}, err
	}
	var d Description
	for name, count := range map[string]*int{
		"ApproximateNumberOfMessages":           &d.Visible,
		"ApproximateNumberOfMessagesNotVisible": &d.InFlight,
		"ApproximateNumberOfMessagesDelayed":    &d.Delayed,
	} {
		if *count, err = strconv.Atoi(out.Attributes[name]); err != nil {
			return Description{}, fmt.Errorf("read the queue's %s: %w", name, err)
		}
	}
	if text := out.Attributes["RedrivePolicy"]; text != "" {
		policy, err := ParseRedrivePolicy(text)
		if err != nil {
			return Description{}, err
		}
		d.MaxReceives, d.DeadLetterTarget = policy.MaxReceives, policy.Target
	}
	return d, nil
}

// refusals are the errors that a call's entries are to blame for.
var refusals = []string{
	"InvalidParameterValue", "InvalidMessageContents", "MissingParameter", "ReceiptHandleIsInvalid",
	"AWS.SimpleQueueService.BatchRequestTooLong",
}

// callBatch turns a batch call's answer into one error for each entry.
func callBatch(ctx context.Context, entries int, call func(context.Context) (int, []types.BatchResultErrorEntry, error)) (errs []error) {
	if errs, ok := checkBatch(ctx, entries); !ok {
		return errs
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	succeeded, failed, err := call(ctx)
	if api, ok := errors.AsType[smithy.APIError](err); ok && slices.Contains(refusals, api.ErrorCode()) {
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err != nil {
		return failAll(entries, err)
	}
	if succeeded+len(failed) != entries {
		return failAll(entries, fmt.Errorf("the queue answered for %d of %d entries", succeeded+len(failed), entries))
	}
	for _, entry := range failed {
		i, err := strconv.Atoi(aws.ToString(entry.Id))
		if err != nil || i < 0 || i >= entries {
			return failAll(entries, fmt.Errorf("the queue failed an entry %q that it was not sent", aws.ToString(entry.Id)))
		}
		errs = fail(errs, entries, i, entryError(entry))
	}
	return errs
}

func entryError(entry types.BatchResultErrorEntry) error {
	err := fmt.Errorf("%s: %s", aws.ToString(entry.Code), aws.ToString(entry.Message))
	// LocalStack never sets SenderFault, and gives the longer names.
	if entry.SenderFault || slices.Contains(refusals, strings.TrimSuffix(aws.ToString(entry.Code), "Exception")) {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}
