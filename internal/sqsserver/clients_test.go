package sqsserver

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/uuid"
	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/service/queue"
)

func serve(t *testing.T) (*Server, string) {
	t.Parallel()
	s := New(Options{})
	listener, err := Listen("127.0.0.1:0", s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return s, listener.URL
}

func runClient(t *testing.T, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "AWS_") {
			command.Env = append(command.Env, variable)
		}
	}
	command.Env = append(command.Env, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_DEFAULT_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "no_proxy=127.0.0.1")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func TestBoto3(t *testing.T) {
	s, url := serve(t)
	if exec.Command(testenv.Program(t, "python3"), "-c", "import boto3").Run() != nil {
		testenv.Missing(t, "python3 has no boto3")
	}
	runClient(t, "python3", "testdata/boto3_client.py", url)
	if counts := s.Counts(); counts["jobs"].Held() != 0 || counts["dlq"].InFlight != 1 {
		t.Errorf("counts are %+v", counts)
	}
}

func TestAWSCommand(t *testing.T) {
	s, url := serve(t)
	cli := func(args ...string) string {
		return runClient(t, "aws", append([]string{"--endpoint-url", url, "--output", "text", "sqs"}, args...)...)
	}
	cli("create-queue", "--queue-name", "dlq")
	jobs := cli("create-queue", "--queue-name", "jobs", "--attributes", strings.TrimPrefix(redriveTo("dlq"), `"Attributes":`))
	cli("send-message", "--queue-url", jobs, "--message-body", "hello")
	got := strings.Fields(cli("receive-message", "--queue-url", jobs, "--query", "Messages[0].[Body,ReceiptHandle]"))
	if len(got) != 2 || got[0] != "hello" {
		t.Fatalf("received %v", got)
	}
	cli("delete-message", "--queue-url", jobs, "--receipt-handle", got[1])
	policy := cli("get-queue-attributes", "--queue-url", jobs, "--attribute-names", "All", "--query", "Attributes.RedrivePolicy")
	if held := s.Counts()["jobs"].Held(); held != 0 || !strings.HasSuffix(policy, `:dlq","maxReceiveCount":1}`) {
		t.Errorf("%d messages are left, and the policy is %s", held, policy)
	}
}

// stockClient has all the SDK's steps, among them the check of each body's MD5.
func stockClient(url string) *sqs.Client {
	return sqs.New(sqs.Options{
		BaseEndpoint: &url,
		Region:       queue.DefaultRegion,
		Credentials:  credentials.NewStaticCredentialsProvider(queue.DummyKey, queue.DummyKey, ""),
	})
}

func TestTheGoSDKGetsTypedErrors(t *testing.T) {
	_, url := serve(t)
	_, err := stockClient(url).GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: aws.String("none")})
	if missing, ok := errors.AsType[*types.QueueDoesNotExist](err); !ok || missing.ErrorCode() != "AWS.SimpleQueueService.NonExistentQueue" {
		t.Errorf("the error is %v", err)
	}
}

// The Go SDK leaves attribute checksums unchecked, but others refuse a message over them.
func TestChecksumsAgreeWithMoto(t *testing.T) {
	_, url := serve(t)
	var sums []string
	for _, client := range []*sqs.Client{stockClient(url), stockClient(testenv.Moto(t))} {
		created, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: aws.String(uuid.NewString())})
		if err != nil {
			t.Fatal(err)
		}
		defer client.DeleteQueue(t.Context(), &sqs.DeleteQueueInput{QueueUrl: created.QueueUrl}) //nolint:errcheck // only tidying
		sent, err := client.SendMessage(t.Context(), &sqs.SendMessageInput{
			QueueUrl: created.QueueUrl, MessageBody: aws.String("naïve"),
			MessageAttributes: map[string]types.MessageAttributeValue{
				"z": {DataType: aws.String("String.custom"), StringValue: aws.String("é")},
				"B": {DataType: aws.String("Binary"), BinaryValue: []byte{0, 255}},
				"a": {DataType: aws.String("Number"), StringValue: aws.String("1.5")},
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		got, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: created.QueueUrl, MessageAttributeNames: []string{"All"}})
		if err != nil {
			t.Fatal(err)
		}
		sums = append(sums, *sent.MD5OfMessageAttributes+" "+*got.Messages[0].MD5OfMessageAttributes)
	}
	if sums[0] != sums[1] {
		t.Errorf("ours are %s, moto's %s", sums[0], sums[1])
	}
}
