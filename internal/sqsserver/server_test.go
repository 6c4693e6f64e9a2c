package sqsserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

type reply struct {
	Type       string `json:"__type"`
	Attributes map[string]string
	QueueUrls  []string
	NextToken  string
	Messages   []struct {
		Body, ReceiptHandle string
		Attributes          map[string]string
		MessageAttributes   map[string]attributeValue
	}
	Failed []FailedEntry
}

func post(ctx context.Context, s *Server, operation, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "http://sqs.test/", strings.NewReader(body))
	r.Header.Set("X-Amz-Target", "AmazonSQS."+operation)
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

// call wants the error of that type, or with "" none.
func call(t testing.TB, s *Server, operation, body, wantError string) (answer reply) {
	t.Helper()
	w := post(t.Context(), s, operation, body)
	if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil {
		t.Fatal(err)
	}
	if got := strings.TrimPrefix(answer.Type, "com.amazonaws.sqs#"); got != wantError || (w.Code == http.StatusOK) != (got == "") {
		t.Errorf("%s %.200s gave %d %.200s, want the error %q", operation, body, w.Code, w.Body, wantError)
	}
	return answer
}

func redriveTo(name string) string {
	return `"Attributes":{"RedrivePolicy":"{\"deadLetterTargetArn\":\"arn:aws:sqs:us-east-1:000000000000:` + name + `\",\"maxReceiveCount\":\"1\"}"}`
}

// withQueues has the queue q, whose DLQ is dlq.
func withQueues(t testing.TB, options Options) *Server {
	s := New(options)
	call(t, s, "CreateQueue", `{"QueueName":"dlq"}`, "")
	call(t, s, "CreateQueue", `{"QueueName":"q",`+redriveTo("dlq")+`}`, "")
	return s
}

const (
	q       = `{"QueueUrl":"http://sqs.test/000000000000/q"`
	invalid = "InvalidParameterValueException"
)

var requests = []struct{ operation, body, refusal string }{
	{"CreateQueue", `{"QueueName":"q"}`, ""},
	{"CreateQueue", `{"QueueName":"q","Attributes":{"DelaySeconds":"1"}}`, "QueueNameExists"},
	{"CreateQueue", `{"QueueName":"a b"}`, invalid},
	{"CreateQueue", `{"QueueName":"a.fifo"}`, "UnsupportedOperation"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"FifoQueue":"true"}}`, "UnsupportedOperation"},
	{"CreateQueue", `{"QueueName":"q","Attributes":{"FifoQueue":"false","ContentBasedDeduplication":"false","SqsManagedSseEnabled":"true"}}`, ""},
	{"CreateQueue", `{"QueueName":"q","Attributes":{"KmsMasterKeyId":"k"}}`, "QueueNameExists"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"Policy":"","KmsMasterKeyId":"","DeduplicationScope":"","FifoThroughputLimit":""}}`, ""},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"RedriveAllowPolicy":"{\"redrivePermission\":\"allowAll\"}"}}`, ""},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"Policy":"{"}}`, "InvalidAttributeValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"SqsManagedSseEnabled":"yes"}}`, "InvalidAttributeValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"KmsDataKeyReusePeriodSeconds":"59"}}`, "InvalidAttributeValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"Colour":"red"}}`, "InvalidAttributeName"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"VisibilityTimeout":"43201"}}`, "InvalidAttributeValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"RedrivePolicy":"{}"}}`, invalid},
	{"CreateQueue", `{"QueueName":"a",` + redriveTo("none") + `}`, invalid},
	{"SetQueueAttributes", q + `,` + redriveTo("q") + `}`, invalid},
	{"SetQueueAttributes", `{"QueueUrl":"dlq",` + redriveTo("q") + `}`, invalid},
	{"SetQueueAttributes", q + `,"Attributes":{"RedrivePolicy":""}}`, ""},
	{"GetQueueAttributes", q + `,"AttributeNames":["All","Policy"]}`, ""},
	{"GetQueueAttributes", q + `,"AttributeNames":["Colour"]}`, "InvalidAttributeName"},
	{"GetQueueUrl", `{"QueueName":"none"}`, "QueueDoesNotExist"},
	{"ListQueues", `{"MaxResults":0}`, invalid},
	{"AddPermission", q + `}`, "UnsupportedOperation"},
	{"PurgeQueue", q + `}`, ""},
	{"PurgeQueue", `{}`, "MissingRequiredParameterException"},
	{"DeleteQueue", `{"QueueUrl":"none"}`, "QueueDoesNotExist"},
	{"SendMessage", q + `,"MessageBody":"\ud83e\ude9d","MessageGroupId":"g","MessageAttributes":null}`, ""},
	{"SendMessage", q, "SerializationException"},
	{"SendMessage", q + ",\"MessageBody\":\"\xff\"}", "SerializationException"},
	{"SendMessage", q + `}`, "MissingRequiredParameterException"},
	{"SendMessage", q + `,"MessageBody":"\u0000"}`, "InvalidMessageContents"},
	{"SendMessage", q + `,"MessageBody":"a","DelaySeconds":901}`, invalid},
	{"SendMessage", q + `,"MessageBody":"a","MessageDeduplicationId":"1"}`, invalid},
	{"SendMessage", q + `,"MessageBody":"a","MessageSystemAttributes":{"SenderId":{"DataType":"String","StringValue":"x"}}}`, invalid},
	{"SendMessage", q + `,"MessageBody":"a","MessageAttributes":{"AWS.x":{"DataType":"String","StringValue":"x"}}}`, invalid},
	{"SendMessage", q + `,"MessageBody":"a","MessageAttributes":{"n":{"DataType":"Number","StringValue":"x"}}}`, invalid},
	{"SendMessage", q + `,"MessageBody":"a","MessageAttributes":{"b":{"DataType":"Binary","StringValue":"x"}}}`, invalid},
	{"SendMessage", q + `,"MessageBody":"a","MessageAttributes":{"s":{"DataType":"String"}}}`, invalid},
	{"SendMessageBatch", q + `,"Entries":[]}`, "EmptyBatchRequest"},
	{"SendMessageBatch", q + `,"Entries":[{"Id":"a"},{"Id":"a"}]}`, "BatchEntryIdsNotDistinct"},
	{"SendMessageBatch", q + `,"Entries":[{"Id":"a.b"}]}`, "InvalidBatchEntryId"},
	{"DeleteMessageBatch", q + `,"Entries":[{},{},{},{},{},{},{},{},{},{},{}]}`, "TooManyEntriesInBatchRequest"},
	{"ReceiveMessage", q + `,"AttributeNames":["All"],"MessageAttributeNames":["a.*"]}`, ""},
	{"ReceiveMessage", q + `,"MaxNumberOfMessages":11}`, invalid},
	{"ReceiveMessage", q + `,"WaitTimeSeconds":21}`, invalid},
	{"ReceiveMessage", q + `,"VisibilityTimeout":-1}`, invalid},
	{"DeleteMessage", q + `,"ReceiptHandle":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}`, "ReceiptHandleIsInvalid"},
	{"ChangeMessageVisibility", q + `,"ReceiptHandle":"x","VisibilityTimeout":1}`, "ReceiptHandleIsInvalid"},
	{"ChangeMessageVisibilityBatch", q + `,"Entries":[{"Id":"a","ReceiptHandle":"x"}]}`, ""},
}

func TestRequests(t *testing.T) {
	for _, r := range requests {
		s := withQueues(t, Options{})
		before := s.Counts()
		call(t, s, r.operation, r.body, r.refusal)
		if diff := cmp.Diff(before, s.Counts()); r.refusal != "" && diff != "" {
			t.Errorf("%s was refused, yet had an effect: %s", r.body, diff)
		}
	}
}

func FuzzRequest(f *testing.F) {
	for _, r := range requests {
		f.Add(r.operation, r.body)
	}
	f.Fuzz(func(t *testing.T, operation, body string) {
		if operation == "" {
			t.Skip("that is answered in XML")
		}
		synctest.Test(t, func(t *testing.T) { // so that long polls take no time
			s := withQueues(t, Options{})
			call(t, s, "SendMessage", q+`,"MessageBody":"a","MessageAttributes":{"a.b":{"DataType":"Binary","BinaryValue":"AP8="}}}`, "")
			for _, w := range []*httptest.ResponseRecorder{
				post(t.Context(), s, operation, body),
				post(t.Context(), s, "ReceiveMessage", q+`,"MaxNumberOfMessages":10,"MessageAttributeNames":["All"]}`),
			} {
				if w.Code != http.StatusOK && w.Code != http.StatusBadRequest || !json.Valid(w.Body.Bytes()) {
					t.Errorf("answered %d %s", w.Code, w.Body)
				}
			}
		})
	})
}

func TestSizeLimits(t *testing.T) {
	s, half := withQueues(t, Options{}), strings.Repeat("x", 1<<19)
	call(t, s, "SendMessage", q+`,"MessageBody":"`+half+half+`"}`, "")
	call(t, s, "SendMessage", q+`,"MessageBody":"`+strings.Repeat(`{[`, 1<<19)+`"}`, "")
	call(t, s, "SendMessage", q+`,"MessageBody":"x`+half+half+`"}`, invalid)
	call(t, s, "SendMessageBatch", q+`,"Entries":[{"Id":"a","MessageBody":"`+half+`"},{"Id":"b","MessageBody":"x`+half+`"}]}`, "BatchRequestTooLong")
	call(t, s, "SendMessage", strings.Repeat(" ", maxRequest+1), invalid)
	call(t, s, "SendMessage", q+`,"Deep":`+strings.Repeat("[", maxRequest-100), "SerializationException")
	if got := s.Counts()["q"].Visible; got != 2 {
		t.Errorf("the queue has %d messages", got)
	}
}

func TestTheQueuesOwnSettingsApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withQueues(t, Options{})
		call(t, s, "SetQueueAttributes", q+`,"Attributes":{"RedrivePolicy":"","DelaySeconds":"3","VisibilityTimeout":"7",`+
			`"ReceiveMessageWaitTimeSeconds":"10","MessageRetentionPeriod":"60"}}`, "")
		call(t, s, "SendMessage", q+`,"MessageBody":"a"}`, "")
		began := time.Now()
		for i, want := range []time.Duration{3 * time.Second, 10 * time.Second} {
			got := call(t, s, "ReceiveMessage", q+`,"MessageSystemAttributeNames":["All"]}`, "").Messages
			if len(got) != 1 || time.Since(began) != want {
				t.Fatalf("received %v after %v, want one after %v", got, time.Since(began), want)
			}
			if diff := cmp.Diff(map[string]string{
				"ApproximateReceiveCount": fmt.Sprint(i + 1), "SenderId": account,
				"SentTimestamp": fmt.Sprint(began.UnixMilli()), "ApproximateFirstReceiveTimestamp": fmt.Sprint(began.UnixMilli() + 3000),
			}, got[0].Attributes); diff != "" {
				t.Error(diff)
			}
		}
		time.Sleep(50 * time.Second)
		if body := post(t.Context(), s, "ReceiveMessage", q+`}`).Body.String(); body != "{}" {
			t.Errorf("past the retention, the answer is %s", body)
		}
	})
}

func TestAtTheInFlightLimitOnlyAShortPollFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withQueues(t, Options{InFlightLimit: 1})
		call(t, s, "SendMessageBatch", q+`,"Entries":[{"Id":"a","MessageBody":"a"},{"Id":"b","MessageBody":"b"}]}`, "")
		first := call(t, s, "ReceiveMessage", q+`,"MaxNumberOfMessages":10}`, "").Messages
		second := call(t, s, "ReceiveMessage", q+`,"WaitTimeSeconds":5}`, "").Messages
		call(t, s, "ReceiveMessage", q+`}`, "OverLimit")
		if len(first) != 1 || len(second) != 0 {
			t.Errorf("received %v, then %v", first, second)
		}
	})
}

func TestAReceiveGetsTheAttributesItNames(t *testing.T) {
	s, value := withQueues(t, Options{}), `{"DataType":"String","StringValue":"v"}`
	for names, want := range map[string]int{`[]`: 0, `["All"]`: 3, `["a.*"]`: 2, `["b"]`: 1, `["c"]`: 0} {
		call(t, s, "SendMessage", q+`,"MessageBody":"m","MessageAttributes":{"a.x":`+value+`,"a.y":`+value+`,"b":`+value+`}}`, "")
		if got := call(t, s, "ReceiveMessage", q+`,"MessageAttributeNames":`+names+`}`, "").Messages[0]; len(got.MessageAttributes) != want {
			t.Errorf("%s gave %v", names, got.MessageAttributes)
		}
	}
}

func TestRedriveFollowsItsDLQThroughDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withQueues(t, Options{})
		call(t, s, "SendMessage", q+`,"MessageBody":"a"}`, "")
		call(t, s, "DeleteQueue", `{"QueueUrl":"dlq"}`, "")
		const receive = q + `,"VisibilityTimeout":1,"WaitTimeSeconds":5}`
		for range 3 {
			if got := call(t, s, "ReceiveMessage", receive, "").Messages; len(got) != 1 {
				t.Fatal("the message left for a DLQ that is gone")
			}
		}
		call(t, s, "CreateQueue", `{"QueueName":"dlq"}`, "")
		call(t, s, "ReceiveMessage", receive, "")
		if counts := s.Counts(); counts["q"].Held() != 0 || counts["dlq"].Visible != 1 {
			t.Errorf("counts are %+v", counts)
		}
	})
}

func TestListQueuesInPages(t *testing.T) {
	s := withQueues(t, Options{})
	first := call(t, s, "ListQueues", `{"MaxResults":1}`, "")
	second := call(t, s, "ListQueues", `{"MaxResults":1,"NextToken":"`+first.NextToken+`"}`, "")
	want := []string{"http://sqs.test/000000000000/dlq", "http://sqs.test/000000000000/q"}
	if diff := cmp.Diff(want, append(first.QueueUrls, second.QueueUrls...)); diff != "" || second.NextToken != "" {
		t.Error(diff, second.NextToken)
	}
}

func TestTheQueryProtocolIsRefusedInXML(t *testing.T) {
	w := httptest.NewRecorder()
	New(Options{}).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader("Action=ListQueues")))
	if w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), "UnsupportedOperation</Code>") {
		t.Errorf("answered %d %s", w.Code, w.Body)
	}
}
