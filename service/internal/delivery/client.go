package delivery

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/service/socket"
)

const (
	maxAnswer  = 64 << 10 // read of an answer, headers included
	keptAnswer = 512      // stored of its body
)

// client keeps HTTP/1.1 connections for reuse. It stands in for http.Transport,
// which repeats some requests by itself and runs two goroutines a connection.
// It knows nothing of redirects or proxies.
type client struct {
	dial func(ctx context.Context, network, address string) (net.Conn, error)
	tls  *tls.Config
	pool
}

type connection struct {
	net.Conn
	socket    syscall.RawConn
	target    *url.URL // of the current request
	allowance io.LimitedReader
	reader    *bufio.Reader
	dialled   time.Time
	life      time.Duration
}

func (conn *connection) origin() origin { return origin{conn.target.Scheme, conn.target.Host} }
func (conn *connection) expired() bool  { return time.Since(conn.dialled) >= conn.life }

// errShortage marks a connection that failed for want of something on this machine.
var errShortage = errors.New("this machine is short of descriptors, ports or memory")

// reply is what is kept of an answer.
type reply struct {
	status     int
	retryAfter string
	body       []byte
}

func newClient(guard *Guard, maxIdle int) *client {
	return &client{
		dial: (&net.Dialer{Control: guard.control}).DialContext,
		tls:  &tls.Config{NextProtos: []string{"http/1.1"}, ClientSessionCache: tls.NewLRUClientSessionCache(1024)},
		pool: pool{maxIdle: maxIdle, idle: map[origin][]*connection{}},
	}
}

// connect returns a connection that fails at the deadline.
func (c *client) connect(address string, deadline time.Time) (*connection, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	to := origin{target.Scheme, target.Host}
	for conn := c.take(to); conn != nil; conn = c.take(to) {
		if !conn.expired() && conn.SetDeadline(deadline) == nil && socket.Quiet(conn.socket) {
			conn.target = target
			return conn, nil
		}
		conn.close()
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	plain, err := c.dial(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), target.Scheme)))
	if err != nil {
		return nil, markShortage(err)
	}
	conn := &connection{Conn: plain, target: target, dialled: time.Now(), life: maxAge}
	if conn.socket, err = plain.(*net.TCPConn).SyscallConn(); err == nil {
		err = plain.SetDeadline(deadline)
	}
	if err == nil && target.Scheme == "https" {
		config := c.tls.Clone()
		config.ServerName = target.Hostname()
		secure := tls.Client(plain, config)
		conn.Conn, err = secure, secure.Handshake()
	}
	if err != nil {
		plain.Close()
		return nil, err
	}
	conn.allowance.R = conn.Conn
	conn.reader = bufio.NewReaderSize(&conn.allowance, 1024)
	return conn, nil
}

// markShortage goes by the error's text, which is all that a failed lookup keeps of its cause.
func markShortage(dialErr error) error {
	causes := []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM}
	// This one means no free port. For IPv6 it may also mean no route, which would never pass.
	if dial, ok := errors.AsType[*net.OpError](dialErr); ok {
		if to, ok := dial.Addr.(*net.TCPAddr); ok && to.IP.To4() != nil {
			causes = append(causes, syscall.EADDRNOTAVAIL)
		}
	}
	if slices.ContainsFunc(causes, func(cause syscall.Errno) bool { return strings.HasSuffix(dialErr.Error(), cause.Error()) }) {
		return fmt.Errorf("%w: %w", errShortage, dialErr)
	}
	return dialErr
}

// close skips TLS's farewell, which could wait on a peer that does not read.
func (conn *connection) close() {
	if secure, ok := conn.Conn.(*tls.Conn); ok {
		secure.NetConn().Close()
		return
	}
	conn.Close()
}

// finish reads the answer to a request, which a server may give even before taking
// all of it. The status decides: a body that breaks off or never ends only costs the connection.
func (c *client) finish(conn *connection, writeErr error) (reply, error) {
	conn.allowance.N = maxAnswer
	response, err := readResponse(conn.reader) //nolint:bodyclose // closing would read on
	if err != nil || response.StatusCode >= http.StatusInternalServerError {
		c.failed(conn)
	}
	if err != nil {
		conn.close()
		return reply{}, cmp.Or(writeErr, fmt.Errorf("reading the answer: %w", err))
	}
	r := reply{status: response.StatusCode, retryAfter: response.Header.Get("Retry-After")}
	if response.Body != http.NoBody {
		if r.body, err = io.ReadAll(io.LimitReader(response.Body, keptAnswer)); err == nil {
			_, err = io.Copy(io.Discard, response.Body)
		}
	}
	if writeErr != nil || err != nil || response.Close || r.status < http.StatusOK || conn.reader.Buffered() > 0 || !c.put(conn) {
		conn.close()
	}
	return r, nil
}

// readResponse passes over interim answers, such as 100 Continue.
func readResponse(reader *bufio.Reader) (*http.Response, error) {
	for {
		response, err := http.ReadResponse(reader, nil)
		if err != nil || response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols {
			return response, err
		}
	}
}
