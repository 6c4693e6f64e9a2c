package queues

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/service/queue"
)

// Requests is how many SQS requests the sender has made. It is unknown on aws.
func (s *Set) Requests() (count int, known bool) {
	if s.gate == nil {
		return 0, false
	}
	return int(s.gate.requests.Load()), true
}

// PeakInFlight is the most messages that the main queue has had in flight.
// Only the embedded back end knows.
func (s *Set) PeakInFlight() (peak int, known bool) {
	if s.embedded == nil {
		return 0, false
	}
	return s.embedded.Counts()[sqsserver.QueueName(s.Queue)].PeakInFlight, true
}

// ResetCounts starts Requests and PeakInFlight again, so that they leave out the set-up.
func (s *Set) ResetCounts() {
	if s.gate != nil {
		s.gate.requests.Store(0)
	}
	if s.embedded != nil {
		s.embedded.ResetPeak(sqsserver.QueueName(s.Queue))
	}
}

// Empty says that the sender does use the main queue, and that no message is
// anywhere: visible, in flight, delayed, or held by a fault or by a watcher,
// which deletes last. In any doubt it says false, and so always on aws.
func (s *Set) Empty(ctx context.Context) bool {
	if s.gate == nil {
		return false
	}
	sends, quiet := s.gate.sendsSoFar()
	if !quiet || !s.countsZero(ctx) {
		return false
	}
	// A send during the count may have put a message in a queue already counted.
	sendsAfter, quiet := s.gate.sendsSoFar()
	return quiet && sends == sendsAfter
}

func (s *Set) countsZero(ctx context.Context) bool {
	if s.embedded != nil {
		counts := s.embedded.Counts()
		for _, count := range counts {
			if count.Held() > 0 {
				return false
			}
		}
		return counts[sqsserver.QueueName(s.Queue)].Arrived > 0
	}
	if !s.gate.carried.Load() {
		return false
	}
	// An emulator's counts are not of one instant. They are read in the order in
	// which messages move, and twice, so that one on the move is seen.
	for _, own := range slices.Repeat(s.knownQueues(), 2) {
		if held, err := s.held(ctx, own); err != nil || held > 0 {
			return false
		}
	}
	return true
}

func (s *Set) held(ctx context.Context, own string) (int, error) {
	d, err := queue.NewSQS(s.client, own).Describe(ctx)
	return d.Visible + d.InFlight + d.Delayed, err
}

func (s *Set) knownQueues() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.known)
}

// direct opens a queue, given by name or URL, past the faults and the counting.
func (s *Set) direct(ctx context.Context, address string) (*queue.SQS, error) {
	name := sqsserver.QueueName(address)
	if s.backend == AWS && name != address {
		return queue.OpenSQS(ctx, address, queue.SQSOptions{}) // it may be of another account or region
	}
	for _, own := range s.knownQueues() {
		if sqsserver.QueueName(own) == name {
			return queue.NewSQS(s.client, own), nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	found, err := s.client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name}, withRetries)
	if isMissing(err) {
		return nil, fmt.Errorf("there is no queue %q on %s; a queue that the run does not make needs the --sqs that holds it", name, s.backend)
	} else if err != nil {
		return nil, fmt.Errorf("find the queue %q on %s: %w", name, s.backend, err)
	}
	own := aws.ToString(found.QueueUrl)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known = append(s.known, own)
	return queue.NewSQS(s.client, own), nil
}
