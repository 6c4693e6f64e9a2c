// Package queue is the contract between the service and its job queue, with
// one implementation in memory and one on SQS.
package queue

import (
	"context"
	"time"
)

// The limits of an SQS standard queue.
const (
	MaxBatch      = 10
	MaxWait       = 20 * time.Second
	MaxDelay      = 15 * time.Minute
	MaxVisibility = 12 * time.Hour
	MaxInFlight   = 120_000
	MaxRetention  = 14 * 24 * time.Hour
	MaxBytes      = 1 << 20 // of one message, and of a whole batch
)

// Queue is an at-least-once queue that behaves as an SQS standard queue does.
//
// Batch calls take up to MaxBatch entries. They return nil when every entry
// succeeded, and otherwise one error, or nil, for each entry in order.
// Durations are rounded up to whole seconds.
type Queue interface {
	Send(ctx context.Context, batch []Outgoing) []error
	// Receive waits up to wait for a message, and hides what it returns for visibility.
	Receive(ctx context.Context, limit int, wait, visibility time.Duration) ([]Message, error)
	Delete(ctx context.Context, receipts []Receipt) []error
	ChangeVisibility(ctx context.Context, batch []VisibilityChange) []error
	Describe(ctx context.Context) (Description, error)
}

// Receipt names one receive of one message.
type Receipt string

// Outgoing is a message to send.
type Outgoing struct {
	Body       string
	Attributes map[string]string
	Delay      time.Duration
	Types      map[string]string // as in Message
}

// Message is one receive of a message.
type Message struct {
	ID         string
	Body       string
	Attributes map[string]string
	Receipt    Receipt
	Receives   int // this one included
	// Types has the SQS data type of each attribute that is not a plain String.
	Types map[string]string
}

// VisibilityChange hides a received message for Timeout, counted from the call.
type VisibilityChange struct {
	Receipt Receipt
	Timeout time.Duration
}

// Description is a queue's redrive policy and its counts, which lag on AWS.
type Description struct {
	MaxReceives      int    // 0 without a redrive policy
	DeadLetterTarget string // the DLQ's ARN
	Visible          int
	InFlight         int
	Delayed          int
}
