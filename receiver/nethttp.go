package receiver

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// httpCaller is a caller on net/http.
type httpCaller struct {
	writer  http.ResponseWriter
	request *http.Request
	alive   context.Context
	finish  func()
}

func (c *httpCaller) get(name string) []byte {
	if strings.EqualFold(name, "Host") {
		return []byte(c.request.Host)
	}
	return []byte(strings.Join(c.request.Header.Values(name), ","))
}

func (c *httpCaller) hold(wait time.Duration) ending {
	select {
	case <-time.After(wait):
		return elapsed
	case <-c.request.Context().Done():
		return hungUp
	case <-c.alive.Done():
		return closed
	}
}

func (c *httpCaller) reply(answer Answer) {
	if answer.RetryAfter > 0 {
		c.writer.Header().Set("Retry-After", answer.retryAfterHeader())
	}
	if answer.Fault == Redirect {
		c.writer.Header().Set("Location", "?"+followedQuery+"=1")
	}
	c.writer.WriteHeader(answer.Status)
	c.finish = func() {}
}

func (c *httpCaller) seize() *link {
	conn, _, err := http.NewResponseController(c.writer).Hijack()
	if err != nil {
		c.finish = func() { panic(http.ErrAbortHandler) }
		return nil
	}
	l := &link{conn: conn}
	unwatch := context.AfterFunc(c.alive, func() { l.cut(closed) })
	c.finish = func() { unwatch() }
	return l
}
