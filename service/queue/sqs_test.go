package queue

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAWSRegion(t *testing.T) {
	for host, want := range map[string]string{
		"sqs.eu-west-1.amazonaws.com":                   "eu-west-1",
		"SQS.EU-WEST-1.AMAZONAWS.COM.":                  "eu-west-1",
		"sqs-fips.us-gov-west-1.amazonaws.com":          "us-gov-west-1",
		"sqs.cn-north-1.amazonaws.com.cn":               "cn-north-1",
		"sqs.us-east-2.api.aws":                         "us-east-2",
		"vpce-0a1-b2.sqs.ap-south-1.vpce.amazonaws.com": "ap-south-1",
		"eu-west-2.queue.amazonaws.com":                 "eu-west-2",
		"queue.amazonaws.com":                           "us-east-1",
		"ec2-1-2-3-4.eu-west-1.compute.amazonaws.com":   "",
		"sqs.eu-west-1.amazonaws.com.example.test":      "",
		"sqs.us-east-1.localhost.localstack.cloud":      "",
		"127.0.0.1": "",
	} {
		if got := AWSRegion(host); got != want {
			t.Errorf("%s is in %q, want %q", host, got, want)
		}
	}
}

func stub(t *testing.T, options SQSOptions, answer http.HandlerFunc) *SQS {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	q, err := OpenSQS(t.Context(), server.URL+"/000000000000/jobs", options)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

var dummy = SQSOptions{DummyCredentials: true}

func TestAnEmulatorNeverCausesAMetadataLookup(t *testing.T) {
	metadata := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the metadata service was asked") }))
	defer metadata.Close()
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.URL)
	t.Setenv("AWS_REGION", "eu-west-1")
	for _, c := range []struct {
		key         string
		options     SQSOptions
		id, address string
	}{
		{"", SQSOptions{}, "Credential=test/", "/eu-west-1/sqs/"},
		{"other", SQSOptions{}, "Credential=other/", "/eu-west-1/sqs/"},
		{"other", dummy, "Credential=test/", "/us-east-1/sqs/"},
	} {
		t.Setenv("AWS_ACCESS_KEY_ID", c.key)
		t.Setenv("AWS_SECRET_ACCESS_KEY", c.key)
		q := stub(t, c.options, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); !strings.Contains(got, c.id) || !strings.Contains(got, c.address) {
				t.Errorf("%+v was sent as %s", c, got)
			}
			fmt.Fprint(w, "{}")
		})
		if _, err := q.Receive(t.Context(), 1, 0, 0); err != nil {
			t.Error(err)
		}
	}
}

func TestAFailedCallIsMadeOnce(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "other")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "other")
	for _, options := range []SQSOptions{{}, dummy} {
		var calls atomic.Int32
		q := stub(t, options, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		errs := q.Delete(t.Context(), []Receipt{"a", "b"})
		if len(errs) != 2 || errs[1] == nil || errors.Is(errs[1], ErrRefused) || calls.Load() != 1 {
			t.Errorf("%d calls gave %v", calls.Load(), errs)
		}
	}
}

func TestAnEntryWithoutAnAnswerHasNotSucceeded(t *testing.T) {
	for _, answer := range []string{``, `{}`, `{"Successful":[{"Id":"0"}]}`, `{"Successful":[{"Id":"0"}],"Failed":[{"Id":"7"}]}`} {
		q := stub(t, dummy, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
		if errs := q.Send(t.Context(), []Outgoing{{Body: "a"}, {Body: "b"}}); len(errs) != 2 || errs[1] == nil {
			t.Errorf("%s gave %v", answer, errs)
		}
	}
}

// LocalStack takes the blame for every entry that fails.
func TestAnEntrysCodeSaysWhetherItIsRefused(t *testing.T) {
	for code, refused := range map[string]bool{"ReceiptHandleIsInvalid": true, "InvalidParameterValueException": true, "InternalError": false} {
		q := stub(t, dummy, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"Failed":[{"Id":"0","Code":%q,"SenderFault":false}]}`, code)
		})
		if errs := q.Delete(t.Context(), []Receipt{"a"}); len(errs) != 1 || errors.Is(errs[0], ErrRefused) != refused {
			t.Errorf("%s gave %v", code, errs)
		}
	}
}

func TestOpenSQSRefusesWhatIsNoURL(t *testing.T) {
	for _, text := range []string{"", "jobs", "arn:aws:sqs:us-east-1:1:jobs", "http://"} {
		if _, err := OpenSQS(t.Context(), text, dummy); err == nil {
			t.Errorf("%q was opened", text)
		}
	}
}

func TestRedriveCountMayBeAString(t *testing.T) {
	for _, count := range []string{`5`, `"5"`} {
		got, err := ParseRedrivePolicy(`{"deadLetterTargetArn":"arn:dlq","maxReceiveCount":` + count + `}`)
		if err != nil || got != (RedrivePolicy{"arn:dlq", 5}) {
			t.Errorf("%s gave %+v, %v", count, got, err)
		}
	}
}
