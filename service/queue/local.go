package queue

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// localCall sends a request to an emulator on this machine. It stands in for
// the SDK's steps between encoding and decoding: finding the endpoint, signing
// with a key that is no secret, and marking the request for Amazon's records.
// Those would be much of a message's cost.
type localCall struct {
	endpoint      *url.URL
	authorization []string
	transport     *http.Transport
}

func local(endpoint *url.URL, roots *x509.CertPool) func(*sqs.Options) {
	return func(o *sqs.Options) {
		call := &localCall{
			endpoint: &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: "/"},
			// Emulators read the account, the region and the service from this header.
			authorization: []string{fmt.Sprintf(
				"AWS4-HMAC-SHA256 Credential=%s/20240101/%s/sqs/aws4_request, SignedHeaders=host, Signature=0", DummyKey, o.Region)},
			transport: &http.Transport{
				DisableCompression: true, ReadBufferSize: 16 << 10, WriteBufferSize: 16 << 10, TLSClientConfig: &tls.Config{RootCAs: roots},
			},
		}
		keepConnections(call.transport)
		o.DisableMessageChecksumValidation = true // no network lies between
		o.APIOptions = append(o.APIOptions, call.install)
	}
}

func (c *localCall) install(stack *middleware.Stack) error {
	stack.Build.Clear()
	stack.Finalize.Clear()
	// Each of these only keeps records, so one that the SDK no longer has is no loss.
	for _, id := range []string{"AddRawResponseToMetadata", "RequestIDRetriever", "RecordResponseTiming", "RequestResponseLogger"} {
		_, _ = stack.Deserialize.Remove(id)
	}
	return stack.Deserialize.Add(c, middleware.After)
}

func (c *localCall) ID() string { return "LocalCall" }

func (c *localCall) HandleDeserialize(ctx context.Context, in middleware.DeserializeInput, _ middleware.DeserializeHandler) (
	out middleware.DeserializeOutput, _ middleware.Metadata, err error,
) {
	encoded := in.Request.(*smithyhttp.Request)
	request := encoded.WithContext(ctx)
	request.URL, request.Header["Authorization"] = c.endpoint, c.authorization
	// Given the bare reader, net/http sends head and body in one write.
	body := encoded.GetStream().(*bytes.Reader)
	request.Body, request.ContentLength = io.NopCloser(body), body.Size()
	response, err := c.transport.RoundTrip(request) //nolint:bodyclose // the SDK's decoder closes it
	if err == nil {
		out.RawResponse = &smithyhttp.Response{Response: response}
	}
	return out, middleware.Metadata{}, err
}
