package target

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/hookforge/hookforge/service/socket"
)

const (
	dialTimeout   = 5 * time.Second
	answerTimeout = 10 * time.Second
	longestIdle   = time.Second // below the keep-alive time of common servers
	largestAnswer = 4 << 20
)

// errStale is for a connection that the sender closed while it lay idle. No byte was written to it.
var errStale = errors.New("the idle connection was closed")

// notSentError is a failure before the first byte of a request.
type notSentError struct{ error }

func (e notSentError) Unwrap() error { return e.error }

// client sends each request once. It follows no redirect and uses no proxy.
type client struct{ *fasthttp.Client }

func newClient() client {
	return client{&fasthttp.Client{
		Name:                      "hookforge",
		MaxConnsPerHost:           math.MaxInt32, // the generator bounds its own workers
		MaxIdleConnDuration:       longestIdle,
		MaxIdemponentCallAttempts: 1,
		MaxResponseBodySize:       largestAnswer,
		ReadBufferSize:            16 << 10,
		DisablePathNormalizing:    true,
		ConnPoolStrategy:          fasthttp.LIFO,
		ConfigureClient: func(host *fasthttp.HostClient) error {
			host.Dial = func(address string) (net.Conn, error) { return dial(address, host.IsTLS) }
			return nil
		},
	}}
}

// do sends a request through fasthttp, which costs less than net/http's transport and repeats nothing by itself.
func (c client) do(request *http.Request) (response, error) {
	if err := checkOrigin(request.URL); err != nil {
		return response{}, notSentError{err}
	}
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.Header.SetMethod(request.Method)
	req.Header.SetNoDefaultContentType(true)
	for name, values := range request.Header {
		req.Header.Set(name, values[0])
	}
	req.Header.SetHost(request.Host)
	req.SetRequestURI(request.URL.RequestURI())
	req.URI().SetScheme(request.URL.Scheme)
	req.URI().SetHost(request.URL.Host)
	req.UseHostHeader = true
	if request.Body != nil {
		_, _ = io.Copy(req.BodyWriter(), request.Body) // from memory, into memory
	}
	if err := c.exchange(req, resp); err != nil {
		return response{}, err
	}
	answer := response{resp.StatusCode(), http.Header{}, bytes.Clone(resp.Body())}
	for name, value := range resp.Header.All() {
		answer.header.Add(string(name), string(value))
	}
	return answer, nil
}

func (c client) exchange(req *fasthttp.Request, resp *fasthttp.Response) error {
	for {
		switch err := c.DoTimeout(req, resp, answerTimeout); {
		case errors.Is(err, errStale):
		case errors.Is(err, fasthttp.ErrTimeout):
			return fmt.Errorf("no answer within %s", answerTimeout)
		case errors.Is(err, fasthttp.ErrConnectionClosed):
			return errors.New("the connection was closed without an answer")
		default:
			return err
		}
	}
}

func parseOrigin(address string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/") // a path may still hold variables
	u, err := url.Parse(scheme + "://" + host)
	if err != nil {
		return nil, errNotHTTP
	}
	return u, checkOrigin(u)
}

var errNotHTTP = errors.New("the address is not an http:// or https:// URL")

func checkOrigin(u *url.URL) error {
	switch {
	case u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errNotHTTP
	case u.User != nil:
		return errors.New("the URL holds a user name: send credentials in headers")
	}
	return nil
}

// dial includes the TLS handshake, so that its failure too is known to have sent nothing.
func dial(address string, isTLS bool) (net.Conn, error) {
	conn, err := net.DialTimeout("tcp", fasthttp.AddMissingPort(address, isTLS), dialTimeout)
	if err != nil {
		return nil, notSentError{err}
	}
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err == nil && isTLS {
		secure := tls.Client(conn, &tls.Config{ServerName: (&url.URL{Host: address}).Hostname()})
		conn, err = secure, cmp.Or(conn.SetDeadline(time.Now().Add(dialTimeout)), secure.Handshake())
	}
	if err != nil {
		conn.Close()
		return nil, notSentError{err}
	}
	return &keptConn{Conn: conn, socket: raw}, nil
}

// keptConn looks, before it is used again, whether the sender has closed it.
// Writing to it would leave an event's fate unknown through no fault of the sender's.
type keptConn struct {
	net.Conn
	socket   syscall.RawConn
	answered bool
}

// Handshake tells fasthttp, by being there, that dial has seen to TLS.
func (c *keptConn) Handshake() error { return nil }

func (c *keptConn) Read(p []byte) (int, error) {
	c.answered = true
	return c.Conn.Read(p)
}

func (c *keptConn) Write(p []byte) (int, error) {
	if c.answered && !socket.Quiet(c.socket) {
		return 0, errStale
	}
	c.answered = false
	return c.Conn.Write(p)
}
