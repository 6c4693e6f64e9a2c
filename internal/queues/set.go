package queues

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/service/queue"
)

const (
	namePrefix = "hookforge-"
	loopback   = "127.0.0.1:0"
)

// Spec describes one run's queues.
type Spec struct {
	Run         string            // goes into the queues' names
	MaxReceives int               // the main queue's maxReceiveCount, 1 to 1,000
	Embedded    sqsserver.Options // other back ends refuse a limit or a likeness
	// OnSlow, if set, is told soon after a call to the back end took over 50 ms, from any goroutine.
	// Long polls, injected delays and a likeness's round trip do not count. Calls that end together are merged.
	OnSlow func(began, ended time.Time)
}

// Set is one run's queues. Its URLs are those that the sender should use.
type Set struct {
	Endpoint  string // empty on aws
	Queue     string // the main queue
	DLQ       string // where the main queue's redrive policy leads
	Forwarded string // where Watch can pass dead letters on

	backend  Backend
	distant  bool              // each call takes tens of milliseconds
	client   *sqs.Client       // goes past the gate
	embedded *sqsserver.Server // nil on other back ends
	gate     *gate             // nil on aws
	cleanups []func() error
	closing  sync.Once
	closed   error

	mu    sync.Mutex
	known []string // the back end's own URLs: main, DLQ, forwarded, then others in use
}

// Create makes a run's queues. If it fails, it leaves nothing behind.
func (s *Server) Create(ctx context.Context, spec Spec) (*Set, error) {
	if spec.MaxReceives < 1 || spec.MaxReceives > 1000 {
		return nil, fmt.Errorf("SQS gives a message 1 to 1000 receives, not %d", spec.MaxReceives)
	}
	if spec.Embedded.InFlightLimit != 0 && !s.backend.AllowsInFlightLimit() {
		return nil, fmt.Errorf("an in-flight limit can be set only on the embedded queue, not on %s", s.backend)
	}
	if err := s.backend.CanBe(spec.Embedded.Like); err != nil {
		return nil, err
	}
	set := &Set{backend: s.backend, client: s.client, distant: s.backend == AWS || spec.Embedded.Like == sqsserver.AWS}
	name := queueName(spec.Run)
	err := set.connect(ctx, s.endpoint, name, spec)
	if err == nil {
		err = set.createQueues(ctx, name, spec)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("create the run's queues on %s: %w", s.backend, err), set.Close())
	}
	return set, nil
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// queueName ends at random, since creating a queue that exists would adopt it, and later delete it.
func queueName(run string) string {
	return fmt.Sprintf("%s%.40s-%.10s", namePrefix, unfitForName.ReplaceAllString(run, "-"), strings.ToLower(rand.Text()))
}

// connect puts the gate between the sender and the back end.
func (s *Set) connect(ctx context.Context, endpoint, mainQueue string, spec Spec) (err error) {
	var behind http.Handler
	switch s.backend {
	case AWS:
		return nil
	case Embedded:
		s.embedded = sqsserver.New(spec.Embedded)
		if endpoint, err = s.listen(s.embedded); err != nil {
			return err
		}
		behind = s.embedded
		s.client, err = emulatorClient(ctx, endpoint)
	default:
		behind, err = s.proxyTo(endpoint)
	}
	if err != nil {
		return err
	}
	s.gate = &gate{
		behind: behind, mainQueue: mainQueue, polls: map[*call]context.CancelFunc{},
		stopwatch: stopwatch{onSlow: spec.OnSlow, roundTrip: spec.Embedded.Like.RoundTrip()},
	}
	s.Endpoint, err = s.listen(s.gate)
	return err
}

func (s *Set) listen(handler http.Handler) (string, error) {
	listener, err := sqsserver.Listen(loopback, handler)
	if err != nil {
		return "", err
	}
	s.cleanups = append(s.cleanups, listener.Close)
	return listener.URL, nil
}

func (s *Set) createQueues(ctx context.Context, name string, spec Spec) (err error) {
	if s.Forwarded, err = s.createQueue(ctx, name+"-forwarded", nil); err != nil {
		return err
	}
	if s.DLQ, err = s.createQueue(ctx, name+"-dlq", nil); err != nil {
		return err
	}
	arnCtx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	const arn = types.QueueAttributeNameQueueArn
	dlq, err := s.client.GetQueueAttributes(arnCtx, &sqs.GetQueueAttributesInput{
		QueueUrl: &s.known[0], AttributeNames: []types.QueueAttributeName{arn},
	}, withRetries)
	if err != nil {
		return err
	}
	s.Queue, err = s.createQueue(ctx, name, map[string]string{
		"RedrivePolicy":     queue.RedrivePolicy{Target: dlq.Attributes[string(arn)], MaxReceives: spec.MaxReceives}.String(),
		"VisibilityTimeout": "30",
	})
	return err
}

// createQueue returns the queue's URL as the sender should use it.
func (s *Set) createQueue(ctx context.Context, name string, attributes map[string]string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	// A call cut short could leave a queue that nobody knows of.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), adminTimeout)
	defer cancel()
	created, err := s.client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes}, withRetries)
	if err != nil {
		return "", err
	}
	own := aws.ToString(created.QueueUrl)
	s.known = slices.Insert(s.known, 0, own)
	s.cleanups = append(s.cleanups, func() error { return s.deleteQueue(own) })
	if s.backend == AWS {
		time.Sleep(time.Second) // SQS asks for that long before a new queue is used
		return own, nil
	}
	u, err := url.Parse(own)
	if err != nil {
		return "", err
	}
	return s.Endpoint + u.Path, nil
}

func (s *Set) deleteQueue(own string) error {
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	if _, err := s.client.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: &own}, withRetries); err != nil && !isMissing(err) {
		return fmt.Errorf("delete the queue %s: %w", own, err)
	}
	return nil
}

// withRetries is for calls that are safe to repeat, and have no loop of their own around them.
// It does nothing on loopback, where the client has no retry step.
func withRetries(o *sqs.Options) { o.Retryer = retry.NewStandard() }

func isMissing(err error) bool {
	_, missing := errors.AsType[*types.QueueDoesNotExist](err)
	return missing
}

// Close deletes the run's three queues, and no other, and stops its listeners.
// End the watchers and publishers first.
func (s *Set) Close() error {
	s.closing.Do(func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			s.closed = errors.Join(s.closed, cleanup())
		}
	})
	return s.closed
}

// Env gives the NAME=value pairs that point a child's AWS SDK at these queues.
// They go after the inherited ones. On aws there are none.
func (s *Set) Env() []string {
	if s.backend == AWS {
		return nil
	}
	return []string{
		"AWS_ACCESS_KEY_ID=" + queue.DummyKey,
		"AWS_SECRET_ACCESS_KEY=" + queue.DummyKey,
		"AWS_SESSION_TOKEN=",
		"AWS_REGION=" + queue.DefaultRegion,
		"AWS_DEFAULT_REGION=" + queue.DefaultRegion,
		"AWS_ENDPOINT_URL=" + s.Endpoint,
		"AWS_ENDPOINT_URL_SQS=" + s.Endpoint,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}
