package queues

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/hookforge/hookforge/internal/sqsserver"
)

var wipeFault = Kind{name: "wipe", Traits: oneOff, once: (*Set).wipe}

func (s *Set) wipe() (int, error) {
	if s.embedded != nil {
		return s.embedded.Purge(sqsserver.QueueName(s.Queue)), nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	main := s.knownQueues()[0]
	held, err := s.held(ctx, main)
	if err == nil {
		_, err = s.client.PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: &main})
	}
	return held, err
}
