package delivery

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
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
	e := newEngine(&Setup{Guard: NewGuard(Loopback), Slots: policy.Slots{Concurrency: 1}})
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

// movedHost is a name whose address can change, with a server at each that answers with the given status.
func movedHost(t *testing.T, statuses ...int) (e *engine, moveTo func(int)) {
	var addresses []string
	for _, status := range statuses {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		addresses = append(addresses, server.Listener.Addr().String())
	}
	e = newEngine(&Setup{Guard: NewGuard(Loopback), Slots: policy.Slots{Concurrency: 10}})
	t.Cleanup(e.client.closeAll)
	dial, current := e.client.dial, 0
	e.client.dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dial(ctx, network, addresses[current])
	}
	return e, func(i int) { current = i }
}

func TestAMovedHostIsFollowed(t *testing.T) {
	for _, test := range []struct {
		old  int
		age  time.Duration
		want []int
	}{
		{200, maxAge / 2, []int{200, 200, 200}},
		{200, maxAge, []int{204, 204, 204}},
		{503, maxAgeAfterFailure, []int{503, 204, 204}},
	} {
		e, moveTo := movedHost(t, test.old, 204)
		var kept []*connection
		for range 3 {
			conn, err := e.client.connect("http://shop.test", time.Now().Add(time.Minute))
			if err != nil {
				t.Fatal(err)
			}
			conn.dialled, kept = conn.dialled.Add(-test.age), append(kept, conn)
		}
		for _, conn := range kept {
			e.client.put(conn)
		}
		moveTo(1)
		for i, want := range test.want {
			if got, err := post(e, "http://shop.test"); got.status != want {
				t.Errorf("on connections of %v to a %d, request %d got %d, %v", test.age, test.old, i, got.status, err)
			}
		}
	}
}

func TestOnlyThisMachinesShortagesAreMarked(t *testing.T) {
	dialling := func(ip string, cause error) error {
		return &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(ip)}, Err: os.NewSyscallError("connect", cause)}
	}
	for err, want := range map[error]bool{
		dialling("192.0.2.1", syscall.EMFILE):                                                            true,
		dialling("192.0.2.1", syscall.EADDRNOTAVAIL):                                                     true,
		dialling("2001:db8::1", syscall.EADDRNOTAVAIL):                                                   false,
		dialling("192.0.2.1", syscall.ECONNREFUSED):                                                      false,
		&net.OpError{Op: "dial", Err: &net.DNSError{Err: dialling("192.0.2.1", syscall.ENFILE).Error()}}: true,
		&net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host"}}:                                false,
	} {
		if errors.Is(markShortage(err), errShortage) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}
