package queues

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"
	"github.com/hookforge/hookforge/internal/sqsserver"
)

// This is the part of the contract that lies outside queue.Queue.

// The SDK leaves most zeros out of a request, and SQS refuses a change that has no timeout.
func TestContractAZeroTimeoutHandsAMessageBack(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		succeed(t, r.dlq.Send(t.Context(), numbered(1)))
		rehide(t, r.dlq, 0, receive(t, r.dlq, 1)...)
		must(must(emulatorClient(t.Context(), r.Endpoint))(t).ChangeMessageVisibility(t.Context(), &sqs.ChangeMessageVisibilityInput{
			QueueUrl: &r.DLQ, ReceiptHandle: aws.String(string(receive(t, r.dlq, 1)[0].Receipt)),
		}))(t)
		receive(t, r.dlq, 1)
	})
}

// Emulators each fail in a way of their own here, so only the embedded one is held to Amazon's.
func TestContractAChangeWithoutATimeoutIsRefused(t *testing.T) {
	r := newRun(t, openEmbedded(t), Spec{MaxReceives: 1})
	succeed(t, r.jobs.Send(t.Context(), numbered(2)))
	held := receive(t, r.jobs, 2)
	post := func(operation, fields string) (http.Header, []byte) {
		body := strings.NewReader(fmt.Sprintf(`{"QueueUrl":%q,%s}`, r.Queue, fields))
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, r.Endpoint, body))(t)
		request.Header.Set("X-Amz-Target", "AmazonSQS."+operation)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.Header, must(io.ReadAll(response.Body))(t)
	}

	header, body := post("ChangeMessageVisibility", fmt.Sprintf(`"ReceiptHandle":%q`, held[0].Receipt))
	if header.Get("X-Amzn-Query-Error") != "MissingParameter;Sender" {
		t.Errorf("a single change got %s", body)
	}
	_, body = post("ChangeMessageVisibilityBatch", fmt.Sprintf(
		`"Entries":[{"Id":"a","ReceiptHandle":%q},{"Id":"b","ReceiptHandle":%q,"VisibilityTimeout":0}]`, held[0].Receipt, held[1].Receipt))
	var answer struct{ Failed []sqsserver.FailedEntry }
	if json.Unmarshal(body, &answer) != nil || len(answer.Failed) != 1 || answer.Failed[0].Code != "MissingParameter" || !answer.Failed[0].SenderFault {
		t.Errorf("a batch got %s", body)
	}
	wantCounts(t, r.jobs, 1, 1, 0)
}

func TestContractWhatProvisioningToolsSetIsReadBack(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, r run) {
		want := map[string]string{
			"Policy":         `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage"}]}`,
			"KmsMasterKeyId": "alias/aws/sqs", "KmsDataKeyReusePeriodSeconds": "600", "SqsManagedSseEnabled": "false",
		}
		client := must(emulatorClient(t.Context(), r.Endpoint))(t)
		create := &sqs.CreateQueueInput{QueueName: aws.String(queueName("tools")), Attributes: want, Tags: map[string]string{"team": "a", "old": "b"}}
		url := must(client.CreateQueue(t.Context(), create))(t).QueueUrl
		t.Cleanup(func() { _ = r.deleteQueue(*url) })
		must(client.CreateQueue(t.Context(), create))(t)

		all := &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll}}
		got := must(client.GetQueueAttributes(t.Context(), all))(t).Attributes
		for name, value := range want {
			if !strings.EqualFold(got[name], value) {
				t.Errorf("%s is %q, want %q", name, got[name], value)
			}
		}

		must(client.TagQueue(t.Context(), &sqs.TagQueueInput{QueueUrl: url, Tags: map[string]string{"new": "c"}}))(t)
		must(client.UntagQueue(t.Context(), &sqs.UntagQueueInput{QueueUrl: url, TagKeys: []string{"old"}}))(t)
		tags := must(client.ListQueueTags(t.Context(), &sqs.ListQueueTagsInput{QueueUrl: url}))(t).Tags
		if diff := cmp.Diff(map[string]string{"team": "a", "new": "c"}, tags); diff != "" {
			t.Error(diff)
		}
	})
}
