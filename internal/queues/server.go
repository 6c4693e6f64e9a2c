package queues

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/hookforge/hookforge/service/queue"
)

// adminTimeout bounds a call that is no part of the load, such as creating a queue.
const adminTimeout = 30 * time.Second

// Options adjust how a back end is opened.
type Options struct {
	LocalStackImage string   // DefaultLocalStackImage if empty
	Progress        *os.File // shows the image's pull, if set

	pullTimeout time.Duration // shorter in tests
}

// Server is an open back end, which any number of runs may share at once.
type Server struct {
	backend   Backend
	endpoint  string      // an emulator's
	client    *sqs.Client // nil when embedded, where each run has its own server
	container *container
}

// Open starts the back end if it needs starting, and checks that it answers.
func Open(ctx context.Context, backend Backend, options Options) (*Server, error) {
	s := &Server{backend: backend, endpoint: backend.endpoint}
	var err error
	switch backend {
	case Embedded:
	case AWS:
		s.client, err = queue.NewClient(ctx, "", queue.SQSOptions{})
	case LocalStack:
		if s.container, err = startLocalStack(ctx, options); err == nil {
			s.endpoint, s.client = s.container.endpoint, s.container.client
		}
	default:
		if s.client, err = emulatorClient(ctx, s.endpoint); err == nil {
			if err = probe(ctx, s.client); err != nil {
				err = fmt.Errorf("no SQS answers at %s: %w", s.endpoint, err)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Backend is the back end that was opened.
func (s *Server) Backend() Backend { return s.backend }

// Close removes the container, if Open started one.
func (s *Server) Close() error {
	if s.container == nil {
		return nil
	}
	return s.container.remove()
}

func emulatorClient(ctx context.Context, endpoint string) (*sqs.Client, error) {
	return queue.NewClient(ctx, endpoint, queue.SQSOptions{DummyCredentials: true})
}

func probe(ctx context.Context, client *sqs.Client) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	_, err := client.ListQueues(ctx, &sqs.ListQueuesInput{QueueNamePrefix: aws.String(namePrefix), MaxResults: aws.Int32(1)})
	return err
}
