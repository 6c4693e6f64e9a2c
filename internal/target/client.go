package target

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"sync"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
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
type client struct {
	mu    sync.RWMutex
	hosts map[string]*host // by origin
}

type host struct {
	*fasthttp.HostClient
	name string // for the Host header
}

// do sends req to address, a whole URL.
func (c *client) do(req *fasthttp.Request, address []byte, resp *fasthttp.Response) error {
	origin, path := splitOrigin(address)
	h, err := c.host(origin)
	if err != nil {
		return notSentError{err}
	}
	if len(req.Header.Host()) == 0 {
		req.Header.SetHost(h.name)
	}
	req.SetRequestURIBytes(path)
	req.URI().SetHost(h.name)
	req.UseHostHeader = true
	for {
		switch err := h.DoTimeout(req, resp, answerTimeout); {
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

func splitOrigin(address []byte) (origin, path []byte) {
	_, rest, _ := bytes.Cut(address, []byte("://"))
	if slash := bytes.IndexByte(rest, '/'); slash >= 0 {
		return address[:len(address)-len(rest)+slash], rest[slash:]
	}
	return address, []byte("/")
}

func (c *client) host(origin []byte) (*host, error) {
	c.mu.RLock()
	h := c.hosts[string(origin)]
	c.mu.RUnlock()
	if h != nil {
		return h, nil
	}
	u, err := parseOrigin(origin)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hosts[string(origin)] == nil {
		c.hosts[string(origin)] = &host{name: u.Host, HostClient: &fasthttp.HostClient{
			Addr:                      u.Host,
			Name:                      "hookforge",
			Dial:                      func(string) (net.Conn, error) { return dial(u) },
			MaxConns:                  math.MaxInt32, // the generator bounds its own workers
			MaxIdleConnDuration:       longestIdle,
			MaxIdemponentCallAttempts: 1,
			MaxResponseBodySize:       largestAnswer,
			ReadBufferSize:            16 << 10,
			DisablePathNormalizing:    true,
			ConnPoolStrategy:          fasthttp.LIFO,
		}}
	}
	return c.hosts[string(origin)], nil
}

func parseOrigin(address []byte) (*url.URL, error) {
	origin, _ := splitOrigin(address)
	u, err := url.Parse(string(origin))
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the address is not an http:// or https:// URL")
	case u.User != nil:
		return nil, errors.New("the URL holds a user name: send credentials in headers")
	}
	return u, nil
}

func (c *client) closeIdle() {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, h := range c.hosts {
		h.CloseIdleConnections()
	}
}

// dial includes the TLS handshake, so that its failure too is known to have sent nothing.
func dial(u *url.URL) (net.Conn, error) {
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	conn, err := net.DialTimeout("tcp", address, dialTimeout)
	if err != nil {
		return nil, notSentError{err}
	}
	socket, err := conn.(*net.TCPConn).SyscallConn()
	if err == nil && u.Scheme == "https" {
		secure := tls.Client(conn, &tls.Config{ServerName: u.Hostname()})
		conn, err = secure, cmp.Or(conn.SetDeadline(time.Now().Add(dialTimeout)), secure.Handshake())
	}
	if err != nil {
		conn.Close()
		return nil, notSentError{err}
	}
	return &keptConn{Conn: conn, socket: socket}, nil
}

// keptConn looks, before it is used again, whether the sender has closed it.
// Writing to it would leave an event's fate unknown through no fault of the sender's.
type keptConn struct {
	net.Conn
	socket   syscall.RawConn
	answered bool
}

func (c *keptConn) Read(p []byte) (int, error) {
	c.answered = true
	return c.Conn.Read(p)
}

func (c *keptConn) Write(p []byte) (int, error) {
	if c.answered && !c.quiet() {
		return 0, errStale
	}
	c.answered = false
	return c.Conn.Write(p)
}

func (c *keptConn) quiet() bool {
	var err error
	_ = c.socket.Control(func(fd uintptr) {
		var next [1]byte
		_, _, err = syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK)
	})
	return errors.Is(err, syscall.EAGAIN)
}
