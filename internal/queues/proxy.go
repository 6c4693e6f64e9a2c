package queues

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

// proxyTo passes requests on to an emulator.
func (s *Set) proxyTo(endpoint string) (http.Handler, error) {
	target, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 512, DisableCompression: true}
	s.cleanups = append(s.cleanups, func() error {
		transport.CloseIdleConnections()
		return nil
	})
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if target.Scheme == "http" {
				// Emulators build queue URLs from the host, and those should lead through the gate.
				r.Out.Host = r.In.Host
			}
			r.Out.Header.Del("Accept-Encoding") // faults read the answers
		},
		Transport:    transport,
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { sqsserver.Unavailable.Write(w) },
	}, nil
}
