package receiver

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/hookforge/hookforge/internal/history"
)

func wantSilence(w *wire) {
	w.t.Helper()
	if got, err := io.ReadAll(w.reader); len(got) > 0 || err != nil {
		w.t.Errorf("got %q, %v", got, err)
	}
}

func readSome(w *wire, n int) []byte {
	body := make([]byte, n)
	if _, err := io.ReadFull(w.reader, body); err != nil {
		w.t.Error(err)
	}
	return body
}

// Each fault looks the same to the sender, and is recorded alike, on a Server and on a Handler.
func TestFaults(t *testing.T) {
	for _, c := range []struct {
		rule   string
		sender func(*wire)
		want   history.Attempt
	}{
		{"fault: timeout", func(w *wire) { w.Close() }, history.Attempt{Fault: Timeout, HungUp: true}},
		{"delay: 1h", func(w *wire) { w.Close() }, history.Attempt{HungUp: true}},
		{"delay: 1h, fault: lost-ack", func(w *wire) { w.Close() }, history.Attempt{HungUp: true}},
		{"delay: 5ms, status: 204", func(w *wire) { w.want(204) }, history.Attempt{Status: 204}},
		{"fault: close", wantSilence, history.Attempt{Fault: Close}},
		{"fault: lost-ack", wantSilence, history.Attempt{Fault: LostAck, Status: 200}},
		{"fault: lost-ack, status: 202, delay: 1ms", wantSilence, history.Attempt{Fault: LostAck, Status: 202}},
		{"fault: reset", func(w *wire) {
			if _, err := w.reader.ReadByte(); !errors.Is(err, syscall.ECONNRESET) {
				w.t.Errorf("got %v", err)
			}
		}, history.Attempt{Fault: Reset}},
		{"fault: garbage", func(w *wire) {
			if got, _ := io.ReadAll(w); len(got) == 0 || bytes.HasPrefix(got, []byte("HTTP")) {
				w.t.Errorf("got %q", got)
			}
		}, history.Attempt{Fault: Garbage}},
		{"fault: drip, delay: 1ms", func(w *wire) {
			w.want(200)
			readSome(w, 2)
			w.Close()
		}, history.Attempt{Fault: Drip, Status: 200, HungUp: true}},
		{"fault: flood, status: 503, retry_after: 3s", func(w *wire) {
			wait := w.want(503).Get("Retry-After")
			if body := readSome(w, 1<<20); wait != "3" || utf8.Valid(body) || !bytes.Contains(body, []byte{0}) {
				w.t.Errorf("Retry-After is %q, and the body starts %q", wait, body[:20])
			}
			w.Close()
		}, history.Attempt{Fault: Flood, Status: 503, RetryAfter: 3 * time.Second, HungUp: true}},
	} {
		t.Run(c.rule+"/server", func(t *testing.T) {
			r := startRig(t, nil, "[{"+c.rule+"}]")
			c.sender(dial(t, r.URL(0)).send(0))
			r.want(sound(c.want))
			r.wantNoMore()
		})
		t.Run(c.rule+"/handler", func(t *testing.T) {
			h, url := startHandler(t, Options{Rules: parse(t, "[{"+c.rule+"}]")})
			c.sender(dial(t, url).send(0))
			a := wait(t, h, 1)[0]
			if got := (history.Attempt{Status: a.Status, Fault: a.Fault, RetryAfter: time.Duration(a.RetryAfter), HungUp: a.HungUp}); got != c.want {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAnAttemptIsRecordedBeforeTheSenderKnows(t *testing.T) {
	for _, rule := range []string{"status: 500", "fault: reset", "fault: close", "fault: garbage", "fault: lost-ack", "fault: redirect"} {
		r := startRig(t, nil, "[{delay: 20ms, "+rule+"}]")
		_, _ = dial(t, r.URL(0)).send(0).reader.ReadByte()
		if len(r.attempts) != 1 {
			t.Fatalf("%s: the sender knew first", rule)
		}
		if a := <-r.attempts; a.Ended-a.Arrived < 20*time.Millisecond {
			t.Errorf("%s: held for %v", rule, a.Ended-a.Arrived)
		}
	}
}

func TestPipelinedRequestsSurviveADelay(t *testing.T) {
	r := startRig(t, nil, "[{delay: 2ms}]")
	w := dial(t, r.URL(0))
	const events = 40 // more than the read buffer holds
	for event := range events {
		w.send(event)
	}
	for event := range events {
		w.want(200)
		r.want(sound(history.Attempt{Event: event, Status: 200}))
	}
}

func TestRedirects(t *testing.T) {
	r := startRig(t, nil, "[]", "[{attempts: 1, fault: redirect}, {attempts: 2, status: 307}, {attempts: 3, status: 500}]")
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for range 3 {
		response, err := client.Do(signedRequest(t, r.URL(1), testPayload(nil, 3)))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	r.want(sound(history.Attempt{Event: 3, Endpoint: 1, Status: 302, Fault: Redirect}))
	r.want(history.Attempt{Event: 3, Endpoint: 1, Status: 200, Followed: true, ID: "e1", Payload: Missing})
	r.want(sound(history.Attempt{Event: 3, Endpoint: 1, Status: 307, Fault: Redirect}))
	r.want(sound(history.Attempt{Event: 3, Endpoint: 1, Status: 200, Followed: true}))
	r.want(sound(history.Attempt{Event: 3, Endpoint: 1, Status: 500}))
	r.wantNoMore()
}

func TestCloseRecordsWhatIsHeld(t *testing.T) {
	for rule, want := range map[string]history.Attempt{
		"fault: timeout": {Fault: Timeout},
		"delay: 1h":      {},
		"fault: drip":    {Fault: Drip, Status: 200},
		"fault: flood":   {Fault: Flood, Status: 200},
	} {
		r := startRig(t, nil, "[{"+rule+"}]")
		dial(t, r.URL(0)).send(0)
		r.waitOpen(1)
		before := r.config.Clock.Now()
		r.Close()
		if len(r.attempts) != 1 || r.Open() != 0 || r.want(sound(want)).Ended < before {
			t.Errorf("%s was not ended by Close", rule)
		}
	}
}

func refused(url string) bool {
	conn, err := net.Dial("tcp", hostOf(url))
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

func TestARefuseWindowShutsOneGroupsPort(t *testing.T) {
	r := startRig(t, nil, "[]", "[{during: 1h..2h, fault: refuse}, {attempts: 1, delay: 1h}]")
	if hostOf(r.URL(0)) == hostOf(r.URL(1)) {
		t.Fatal("the groups share a port")
	}
	held, idle := dial(t, r.URL(1)).send(1), dial(t, r.URL(1))
	idle.write(rawRequest(t, idle.url, nil)).want(200)
	r.waitOpen(1)

	port := r.groupPorts[1]
	port.shut(portShut)
	r.want(sound(history.Attempt{Event: 1, Endpoint: 1, Fault: Refuse}))
	wantSilence(idle)
	if _, err := held.reader.ReadByte(); err == nil || !refused(r.URL(1)) {
		t.Error("the port is not shut")
	}
	dial(t, r.URL(0)).send(0).want(200)
	r.want(sound(history.Attempt{Status: 200}))

	r.reopen(port, Forever)
	dial(t, r.URL(1)).send(1).want(200)
	r.want(sound(history.Attempt{Event: 1, Endpoint: 1, Status: 200}))
}

func TestAShutPortStaysReserved(t *testing.T) {
	r := startRig(t, nil, "[{fault: refuse}]")
	r.Begin()
	address, _ := net.ResolveTCPAddr("tcp", hostOf(r.URL(0)))
	thief, err := (&net.Dialer{LocalAddr: address}).Dial("tcp", hostOf(r.CanaryURL()))
	if err == nil {
		thief.Close()
	}
	if !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("binding the shut port gave %v", err)
	}
}

func TestBeginDrivesTheWindows(t *testing.T) {
	r := startRig(t, nil, "[{fault: refuse}]", "[{during: 50ms..200ms, fault: refuse}]")
	idle := dial(t, r.URL(1))
	idle.write(rawRequest(t, idle.url, nil)).want(200)
	r.Begin()
	if !refused(r.URL(0)) {
		t.Error("a window from the start began after Begin")
	}
	wantSilence(idle)
	if now := r.config.Clock.Now(); now < 50*time.Millisecond {
		t.Errorf("shut at %v", now)
	}
	eventually(t, "reopening", func() bool { return r.config.Clock.Now() > 200*time.Millisecond && !refused(r.URL(1)) })
	dial(t, r.URL(1)).send(1).want(200)
}

func TestTLS(t *testing.T) {
	signer, config, err := (&TLS{Auto: true}).config("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	certificate, authority := config.Certificates[0], signer.pem()
	key, _ := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	files := &TLS{Cert: filepath.Join(t.TempDir(), "cert.pem"), Key: filepath.Join(t.TempDir(), "key.pem")}
	if err := errors.Join(
		os.WriteFile(files.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), 0o600),
		os.WriteFile(files.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	for host, source := range map[string]*TLS{"localhost": {Auto: true}, "127.0.0.1": files} {
		r := startRig(t, func(c *Config) { c.TLS, c.Host = source, host }, "[{attempts: 1..2, delay: 2ms}, {fault: timeout}]")
		if !strings.HasPrefix(r.URL(0), "https://"+host+":") {
			t.Errorf("the URL is %s", r.URL(0))
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(map[bool][]byte{true: r.CA(), false: authority}[source.Auto])
		w := dial(t, r.URL(0))
		w.Conn = tls.Client(w.Conn, &tls.Config{RootCAs: roots, ServerName: host})
		w.reader.Reset(w.Conn)
		for range 2 {
			w.send(0).want(200)
			r.want(sound(history.Attempt{Status: 200}))
		}
		w.send(0).Close()
		r.want(sound(history.Attempt{Fault: Timeout, HungUp: true}))
	}
}

func TestStartSaysWhyItCannot(t *testing.T) {
	taken := httptest.NewServer(nil)
	defer taken.Close()
	for want, config := range map[string]Config{
		"address already in use": {Listen: hostOf(taken.URL)},
		"missing.pem":            {TLS: &TLS{Cert: "missing.pem", Key: "missing.pem"}},
	} {
		config.Layout, config.Groups = history.NewLayout([]history.Group{{Count: 1, Weight: 1}}), make([]Group, 1)
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A 200 on record that the sender never got would make its retry look like a duplicate.
func TestShuttingAPortLosesNoRecordedAnswer(t *testing.T) {
	var recorded, received atomic.Int64
	r := startRig(t, func(c *Config) {
		c.Sink = func(record history.Record) {
			if record.Attempt.Status == 200 {
				recorded.Add(1)
			}
		}
	}, "[{during: 1h..2h, fault: refuse}, {chance: 20%, delay: 1ms}]")
	raw := rawRequest(t, r.URL(0), testPayload(nil, 0))
	for range 30 {
		var senders sync.WaitGroup
		for range 8 {
			w := dial(t, r.URL(0))
			senders.Go(func() {
				for answer := make([]byte, 256); ; received.Add(1) {
					_, _ = w.Write(raw)
					if _, err := w.Read(answer); err != nil {
						return
					}
				}
			})
		}
		before := received.Load()
		eventually(t, "traffic", func() bool { return received.Load() > before+20 })
		r.groupPorts[0].shut(portShut)
		senders.Wait()
		r.reopen(r.groupPorts[0], Forever)
	}
	if r.Close(); recorded.Load() != received.Load() {
		t.Errorf("%d answers were recorded, and %d received", recorded.Load(), received.Load())
	}
}

func TestRunningOutOfDescriptorsIsReportedAndSurvived(t *testing.T) {
	r := startRig(t, nil, "[]")
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	restore := func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual) }
	defer restore()
	// The limit falls once the caller has its socket, and before the receiver needs one.
	dialer := net.Dialer{Control: func(string, string, syscall.RawConn) error {
		return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 1, Max: usual.Max})
	}}
	conn, err := dialer.Dial("tcp", hostOf(r.URL(0)))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	eventually(t, "the shortage", func() bool { return r.Stats().OutOfDescriptors })
	restore()
	dial(t, r.URL(0)).send(0).want(200)
}

func TestReleasedFaultsKeepTheirTraits(t *testing.T) {
	for _, fault := range []Fault{"", Timeout, Reset, Close, Garbage, Redirect, LostAck, Drip, Flood, Refuse} {
		old := history.Attempt{Fault: fault}
		history.Record{Attempt: &old}.Upgrade()
		if got := TraitsOf(fault).Recorded(); got != old.AnswerTraits || kindOf(fault).name != fault {
			t.Errorf("%q has %+v, want %+v", fault, got, old.AnswerTraits)
		}
	}
}
