package queue

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

func TestTheCABundleIsTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	// The SDK's own endpoint setting stands the server in for Amazon.
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_SQS": server.URL, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "other", "AWS_REGION": "eu-west-1",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	for name, c := range map[string]struct {
		address string
		options SQSOptions
	}{"Amazon": {}, "another host": {address: server.URL}, "a local emulator": {server.URL, dummy}} {
		t.Run(name, func(t *testing.T) {
			call := func(bundle string) error {
				t.Setenv("AWS_CA_BUNDLE", bundle)
				client, err := NewClient(t.Context(), c.address, c.options)
				if err != nil {
					return err
				}
				if aws.ToString(client.Options().BaseEndpoint) != server.URL {
					t.Fatal("the client does not point at the stand-in")
				}
				if idle := client.Options().HTTPClient.(*awshttp.BuildableClient).GetTransport().MaxIdleConnsPerHost; idle < 512 {
					t.Errorf("the client keeps only %d connections", idle)
				}
				_, err = client.ListQueues(t.Context(), &sqs.ListQueuesInput{})
				return err
			}
			if err := call(bundle); err != nil {
				t.Error(err)
			}
			for bundle, want := range map[string]string{"": "certificate", bundle + ".gone": "no such file", os.DevNull: "PEM"} {
				if err := call(bundle); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("with the bundle %q, the error is %v", bundle, err)
				}
			}
		})
	}
}
