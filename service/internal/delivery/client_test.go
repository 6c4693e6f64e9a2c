package delivery

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
)

func post(e *engine, url string) (reply, error) {
	conn, err := e.client.connect(url, time.Now().Add(time.Minute))
	if err != nil {
		return reply{}, err
	}
	return e.client.finish(conn, send(conn, request{endpoint: &store.Endpoint{}, payload: []byte("{}")}))
}

func TestTheDialledAddressIsChecked(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") }))
	defer server.Close()
	if _, err := post(newEngine(&Setup{Guard: NewGuard(nil)}), server.URL); err == nil || !strings.Contains(err.Error(), "--dev") {
		t.Errorf("got %v", err)
	}
}

func TestTLSIsVerifiedAndReused(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.RemoteAddr)) }))
	defer server.Close()
	e := newEngine(&Setup{Guard: NewGuard(Loopback), Concurrency: 1})
	defer e.client.closeAll()
	if _, err := post(e, server.URL); err == nil {
		t.Fatal("an unknown certificate was accepted")
	}
	e.client.tls.RootCAs = x509.NewCertPool()
	e.client.tls.RootCAs.AddCert(server.Certificate())
	from := func() string {
		got, err := post(e, server.URL)
		if err != nil {
			t.Fatal(err)
		}
		return string(got.body)
	}
	first := from()
	if from() != first {
		t.Error("the connection was not reused")
	}
	if server.CloseClientConnections(); from() == first {
		t.Error("a closed connection answered")
	}
}
