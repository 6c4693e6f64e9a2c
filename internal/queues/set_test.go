package queues

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"go.uber.org/goleak"
)

func TestParseBackend(t *testing.T) {
	for text, want := range map[string]string{
		"embedded": "embedded", "LocalStack\n": "localstack", "AWS": "aws",
		"http://127.0.0.1:4566/":                   "http://127.0.0.1:4566",
		"https://me:hunter2@queue.test/?k=hunter2": "https://queue.test",
	} {
		if got := must(ParseBackend(text))(t).String(); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"": "must be", "moto": "must be", "localhost:4566": "must be", "ftp://me:hunter2@queue.test": "must be",
		"https://sqs.eu-west-1.amazonaws.com":         "choose aws",
		"http://me:hunter2@127.0.0.1:4566/0000/queue": "give only http://127.0.0.1:4566",
	} {
		if _, err := ParseBackend(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

// emulator is an SQS endpoint whose queues the test can see. It shows each request to meddle first.
func emulator(t *testing.T, meddle func(http.ResponseWriter, *http.Request) (answered bool)) (*sqsserver.Server, string) {
	server := sqsserver.New(sqsserver.Options{})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle == nil || !meddle(w, r) {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listener.Close)
	return server, listener.URL
}

func openURL(t *testing.T, url string) *Server {
	return must(Open(t.Context(), must(ParseBackend(url))(t), Options{}))(t)
}

func TestCloseDeletesItsOwnQueuesAlone(t *testing.T) {
	behind, url := emulator(t, nil)
	server := openURL(t, url)
	ctx, cancel := context.WithCancel(t.Context())
	spec := Spec{Run: "same name/for both " + strings.Repeat("x", 100), MaxReceives: 1}
	first, second := must(server.Create(ctx, spec))(t), newRun(t, server, spec)
	theirs := "theirs"
	must(server.client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &theirs}))(t)
	must(first.direct(ctx, theirs))(t)
	cancel()
	if err := errors.Join(first.Close(), first.Close()); err != nil {
		t.Fatal(err)
	}
	if left := behind.Counts(); len(left) != 4 {
		t.Errorf("want the other run's three queues and theirs, have %v", left)
	}
	succeed(t, second.jobs.Send(t.Context(), numbered(1)))
}

func TestInterruptedCreateLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	behind, url := emulator(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if sqsserver.Operation(r) == "CreateQueue" {
			cancel()
		}
		return false
	})
	if _, err := openURL(t, url).Create(ctx, Spec{MaxReceives: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	if left := behind.Counts(); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestClosedSetLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	r := newRun(t, openEmbedded(t), Spec{MaxReceives: 1})
	go r.jobs.Receive(t.Context(), 1, 20e9, long) //nolint:errcheck // Close cuts it short
	r.awaitPoll(t)
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestOpenNamesAnEndpointThatIsNotSQS(t *testing.T) {
	_, url := emulator(t, func(w http.ResponseWriter, r *http.Request) bool {
		http.NotFound(w, r)
		return true
	})
	if _, err := Open(t.Context(), must(ParseBackend(url))(t), Options{}); err == nil || !strings.Contains(err.Error(), "no SQS answers at "+url) {
		t.Errorf("the error is %v", err)
	}
}

func TestInFlightLimitPeakAndRequests(t *testing.T) {
	r := newRun(t, openEmbedded(t), Spec{MaxReceives: 1, Embedded: sqsserver.Options{InFlightLimit: 3}})
	succeed(t, r.jobs.Send(t.Context(), numbered(5)))
	held := receive(t, r.jobs, 3)
	receiveNothing(t, r.jobs)
	succeed(t, r.jobs.Delete(t.Context(), receipts(held)))
	receive(t, r.jobs, 2)
	if peak, known := r.PeakInFlight(); peak != 3 || !known {
		t.Errorf("the peak is %d, %v", peak, known)
	}
	if count, known := r.Requests(); count != 5 || !known {
		t.Errorf("requests are %d, %v", count, known)
	}
	_, url := emulator(t, nil)
	if _, err := openURL(t, url).Create(t.Context(), Spec{MaxReceives: 1, Embedded: sqsserver.Options{InFlightLimit: 3}}); err == nil {
		t.Error("an emulator took an in-flight limit")
	}
}

func TestEnvPointsAtALoopbackListener(t *testing.T) {
	r := newRun(t, openEmbedded(t), Spec{MaxReceives: 1})
	for _, want := range []string{"AWS_ENDPOINT_URL_SQS=" + r.Endpoint, "AWS_EC2_METADATA_DISABLED=true", "AWS_SECRET_ACCESS_KEY=test"} {
		if !slices.Contains(r.Env(), want) {
			t.Errorf("%v lacks %s", r.Env(), want)
		}
	}
	if host, _, _ := net.SplitHostPort(strings.TrimPrefix(r.Endpoint, "http://")); host != "127.0.0.1" || !strings.HasPrefix(r.Queue, r.Endpoint+"/") {
		t.Errorf("the endpoint is %s, the queue %s", r.Endpoint, r.Queue)
	}
}

// The SDK's own endpoint setting stands a loopback server in for Amazon.
func TestAWSHasNoGate(t *testing.T) {
	behind, url := emulator(t, nil)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_SQS": url, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "eu-west-1",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	server := must(Open(t.Context(), AWS, Options{}))(t)
	if endpoint := server.client.Options().BaseEndpoint; endpoint == nil || *endpoint != url {
		t.Fatal("the client does not point at the stand-in")
	}
	r := newRun(t, server, Spec{MaxReceives: 1})
	succeed(t, r.jobs.Send(t.Context(), numbered(1)))
	succeed(t, r.jobs.Delete(t.Context(), receipts(receive(t, r.jobs, 1))))
	_, counted := r.Requests()
	if _, err := r.Inject("wipe", Params{}); !errors.Is(err, ErrNoFaults) || counted || r.Env() != nil || r.Empty(t.Context()) {
		t.Errorf("Inject %v, counted %v, Env %v, Empty %v", err, counted, r.Env(), r.Empty(t.Context()))
	}
	if err := r.Close(); err != nil || len(behind.Counts()) > 0 {
		t.Errorf("Close gave %v, and left %v", err, behind.Counts())
	}
}
