package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

type sqsCommand struct {
	Listen        address        `default:"127.0.0.1:9324" placeholder:"ADDR" help:"Address to listen on. The server checks no credentials."`
	InFlightLimit int            `default:"120000" placeholder:"N" help:"Most messages that one queue may have in flight."`
	Like          sqsserver.Like `default:"plain" placeholder:"plain|aws" help:"With aws: a 20 ms round trip, short batches in any order, rare duplicates and counts that lag."`
	Seed          uint64         `default:"1" placeholder:"N" help:"Decides what --like aws leaves to chance."`
}

func (c *sqsCommand) Help() string {
	return `The server keeps standard queues in memory until it stops.

Example:

  hookforge sqs --listen 127.0.0.1:9324
  export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_DEFAULT_REGION=us-east-1
  aws --endpoint-url http://127.0.0.1:9324 sqs create-queue --queue-name jobs`
}

func (c *sqsCommand) Run(ctx context.Context) error {
	if c.InFlightLimit < 1 {
		return fmt.Errorf("--in-flight-limit must be at least 1, not %d", c.InFlightLimit)
	}
	server := sqsserver.New(sqsserver.Options{InFlightLimit: c.InFlightLimit, Like: c.Like, Seed: c.Seed})
	listener, err := sqsserver.Listen(string(c.Listen), server)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	fmt.Fprintln(os.Stderr, "SQS is listening on", listener.URL)
	return untilEnded(ctx, listener.Failed())
}
