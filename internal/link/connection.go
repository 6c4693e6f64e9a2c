package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// The ways in which a connection ends. Any other cause is an error on one side, which resets the other.
var (
	errClosed   = errors.New("both sides closed it")
	errReset    = errors.New("a fault reset it")
	errSilenced = errors.New("a fault silenced it")
)

// backlog is how many reads may be on their way in one direction, before the link stops reading.
const backlog = 256

// connection is one of the sender's, with the link's own to the dependency.
type connection struct {
	link   *Link
	sender *net.TCPConn
	life   context.Context
	end    context.CancelCauseFunc // the first cause holds
}

// chunk is what one read gave.
type chunk struct {
	data []byte
	// It is held until due, unless the fault that holds it is over first.
	due  time.Time
	over <-chan struct{}
}

// carry passes both directions on until the connection ends, and leaves the sender's side open.
func (c *connection) carry() {
	dependency, err := c.link.To.Dial(c.life)
	if err != nil {
		c.end(err)
		return
	}
	defer dependency.Close()
	context.AfterFunc(c.life, func() {
		_, _ = dependency.SetDeadline(time.Now()), c.sender.SetDeadline(time.Now())
	})
	var directions sync.WaitGroup
	directions.Go(func() { c.pass(c.sender, dependency, (*injection).meetRequest) })
	directions.Go(func() { c.pass(dependency, c.sender, (*injection).meetReply) })
	directions.Wait()
	c.end(errClosed)
}

// pass reads apart from writing, so that a delay adds to each chunk's time and does not add up.
func (c *connection) pass(from, to net.Conn, meet func(*injection, *connection, *chunk)) {
	chunks := make(chan chunk, backlog)
	var writer sync.WaitGroup
	var readErr error
	writer.Go(func() {
		for next := range chunks {
			c.write(to, next)
		}
	})
	for buffer := make([]byte, 32<<10); readErr == nil; {
		var n int
		if n, readErr = from.Read(buffer); n > 0 {
			next := chunk{data: bytes.Clone(buffer[:n])}
			for _, in := range c.link.inForce() {
				meet(in, c, &next)
			}
			chunks <- next
		}
	}
	close(chunks)
	writer.Wait()
	if !errors.Is(readErr, io.EOF) {
		c.end(readErr)
	} else if c.life.Err() == nil {
		_ = to.(interface{ CloseWrite() error }).CloseWrite() // the other direction finds out if that side is gone
	}
}

func (c *connection) write(to net.Conn, next chunk) {
	if next.over != nil {
		select {
		case <-time.After(time.Until(next.due)):
		case <-next.over:
		case <-c.life.Done():
		}
	}
	if c.life.Err() != nil {
		return
	}
	if _, err := to.Write(next.data); err != nil {
		c.end(err)
	}
}

// finish shows the sender how its connection ended, or, if that was silenced, nothing.
func (c *connection) finish() {
	cause := context.Cause(c.life)
	if errors.Is(cause, errSilenced) {
		<-c.link.life.Done()
	}
	if !errors.Is(cause, errClosed) {
		_ = c.sender.SetLinger(0)
	}
	_ = c.sender.Close()
}
