package queue

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// What emulators are given in place of an account's own settings.
const (
	DummyKey      = "test"
	DefaultRegion = "us-east-1"
)

// SQSOptions adjust how an SQS endpoint is reached.
type SQSOptions struct {
	// DummyCredentials ignores the credentials, and for an emulator the region, in the environment.
	DummyCredentials bool
}

// awsHost matches the hosts of Amazon SQS, those of VPC endpoints and the legacy ones
// included. Other hosts under amazonaws.com are customers' own machines.
var awsHost = regexp.MustCompile(`^(?:(?:.+\.)?sqs(?:-fips)?\.([a-z0-9-]+)(?:\.vpce)?|(?:([a-z0-9-]+)\.)?queue)` +
	`\.(?:amazonaws\.(?:com|com\.cn|eu)|api\.aws|api\.amazonwebservices\.com\.cn)\.?$`)

// AWSRegion gives the region of an Amazon SQS host, or "" for any other host.
func AWSRegion(host string) string {
	match := awsHost.FindStringSubmatch(strings.ToLower(host))
	if match == nil {
		return ""
	}
	return cmp.Or(match[1], match[2], DefaultRegion)
}

// NewClient returns an SDK client for the host in address, which is a queue's
// URL or an endpoint. An empty address means Amazon SQS in the configured region.
//
// The client makes each call once: its callers keep what failed and back off.
func NewClient(ctx context.Context, address string, options SQSOptions) (*sqs.Client, error) {
	if address == "" {
		return newAWSClient(ctx, "", options)
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("an SQS address must be an http:// or https:// URL")
	}
	if region := AWSRegion(u.Hostname()); region != "" {
		return newAWSClient(ctx, region, options)
	}
	// The SDK's usual search is left out here, since it ends at the instance metadata address.
	key, secret, token := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), DefaultRegion)
	if options.DummyCredentials {
		region = DefaultRegion
	}
	if options.DummyCredentials || key == "" || secret == "" {
		key, secret, token = DummyKey, DummyKey, ""
	}
	client := awshttp.NewBuildableClient()
	if path := os.Getenv("AWS_CA_BUNDLE"); path != "" && u.Scheme == "https" {
		roots, err := readBundle(path)
		if err != nil {
			return nil, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
		}
		client = client.WithTransportOptions(func(t *http.Transport) { t.TLSClientConfig.RootCAs = roots })
	}
	changes := []func(*sqs.Options){tune}
	if key == DummyKey && secret == DummyKey && isLoopback(u.Hostname()) {
		changes = append(changes, local(u, client.GetTransport().TLSClientConfig.RootCAs))
	}
	return sqs.New(sqs.Options{
		BaseEndpoint: aws.String(u.Scheme + "://" + u.Host),
		Region:       region,
		HTTPClient:   client,
		Credentials:  credentials.NewStaticCredentialsProvider(key, secret, token),
	}, changes...), nil
}

func newAWSClient(ctx context.Context, region string, options SQSOptions) (*sqs.Client, error) {
	load := []func(*config.LoadOptions) error{config.WithRegion(region)}
	if options.DummyCredentials {
		load = append(load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(DummyKey, DummyKey, "")))
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if cfg.Region == "" {
		return nil, errors.New("no AWS region is configured: set AWS_REGION")
	}
	return sqs.NewFromConfig(cfg, tune), nil
}

// readBundle gives the authorities that, as in the SDK, take the place of the system's.
func readBundle(path string) (*x509.CertPool, error) {
	bundle, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// tune builds on the client that it finds, which has the CA bundle.
func tune(o *sqs.Options) {
	o.Retryer = aws.NopRetryer{}
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithTransportOptions(keepConnections)
	}
}

// keepConnections raises the SDK's 10 idle connections, past which each call would dial anew.
func keepConnections(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.IdleConnTimeout = 512, 512, awshttp.DefaultHTTPTransportIdleConnTimeout
}
