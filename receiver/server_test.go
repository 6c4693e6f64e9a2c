package receiver

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/hookforge/hookforge/internal/history"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testRun  = "k3x9q2"
	patience = 30 * time.Second
)

var padding = strings.Repeat("x", 980)

func testPayload(dst []byte, event int) []byte {
	dst = history.AppendMarker(append(dst, `{"hookforge":"`...), testRun, event)
	return append(append(append(dst, `","pad":"`...), padding...), `"}`...)
}

// rig is a started Server with one endpoint in each group, so event n is for endpoint n modulo the groups.
type rig struct {
	*Server
	t        testing.TB
	attempts chan history.Attempt
}

func startRig(t testing.TB, change func(*Config), rules ...string) *rig {
	t.Helper()
	r := &rig{t: t, attempts: make(chan history.Attempt, 20_000)}
	config := Config{
		Run: testRun, Seed: 1, Planned: 20_000, Clock: &history.Clock{}, Payload: testPayload,
		Delivery: Delivery{IDHeader: "X-Id", Signature: &Signature{Preset: "hookforge"}},
		Sink:     func(record history.Record) { r.attempts <- *record.Attempt },
	}
	var groups []history.Group
	for _, text := range rules {
		groups, config.Groups = append(groups, history.Group{Count: 1, Weight: 1}), append(config.Groups, Group{Rules: parse(t, text)})
	}
	config.Layout = history.NewLayout(groups)
	if change != nil {
		change(&config)
	}
	var err error
	if r.Server, err = Start(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	for endpoint := history.Canary; endpoint < len(groups); endpoint++ {
		if err := r.SetSecret(endpoint, testSecret); err != nil {
			t.Fatal(err)
		}
	}
	config.Clock.Start()
	return r
}

func signedRequest(t testing.TB, url string, body []byte) *http.Request {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	mac := hmac.New(sha256.New, []byte(testSecret))
	fmt.Fprintf(mac, "%d.%s", testUnix, body)
	request.Header.Set("X-Id", "e1")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-HookForge-Timestamp", fmt.Sprint(testUnix))
	request.Header.Set("X-HookForge-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return request
}

// wire is a sender's raw connection.
type wire struct {
	net.Conn
	t      testing.TB
	reader *bufio.Reader
	url    string
	body   []byte // of the latest answer
}

func hostOf(address string) string {
	parsed, _ := url.Parse(address)
	return parsed.Host
}

func dial(t testing.TB, url string) *wire {
	t.Helper()
	conn, err := net.Dial("tcp", hostOf(url))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &wire{Conn: conn, t: t, reader: bufio.NewReader(conn), url: url}
}

func rawRequest(t testing.TB, url string, body []byte) []byte {
	var raw bytes.Buffer
	if err := signedRequest(t, url, body).Write(&raw); err != nil {
		t.Fatal(err)
	}
	return raw.Bytes()
}

func (w *wire) write(raw []byte) *wire {
	w.t.Helper()
	if _, err := w.Write(raw); err != nil {
		w.t.Fatal(err)
	}
	return w
}

func (w *wire) send(event int) *wire { return w.write(rawRequest(w.t, w.url, testPayload(nil, event))) }

// want reads an answer, or only the head of one without end.
func (w *wire) want(status int) http.Header {
	w.t.Helper()
	return w.wantFor(http.MethodPost, status)
}

func (w *wire) wantFor(method string, status int) http.Header {
	w.t.Helper()
	response, err := http.ReadResponse(w.reader, &http.Request{Method: method}) //nolint:bodyclose // the body is the connection, and may never end
	if err != nil {
		w.t.Fatal(err)
	}
	if response.StatusCode != status {
		w.t.Fatalf("got %s, want %d", response.Status, status)
	}
	if w.body = nil; response.ContentLength >= 0 {
		w.body, _ = io.ReadAll(response.Body)
	}
	return response.Header
}

// sound completes an attempt with what a correct request gives.
func sound(a history.Attempt) history.Attempt {
	a.ID, a.Signed = "e1", testUnix
	return a
}

func (r *rig) want(want history.Attempt) history.Attempt {
	r.t.Helper()
	history.Record{Attempt: &want}.Upgrade() // the traits are those that its fault's name stood for
	select {
	case got := <-r.attempts:
		if want.Number == 0 { // few tests are about it
			want.Number = got.Number
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(got, "Arrived", "Ended", "Shown")); diff != "" {
			r.t.Error(diff)
		}
		if got.Arrived <= 0 || got.Ended < got.Arrived {
			r.t.Errorf("arrived at %v and ended at %v", got.Arrived, got.Ended)
		}
		return got
	case <-time.After(patience):
		r.t.Fatalf("no record of %+v", want)
		return want
	}
}

func (r *rig) wantNoMore() {
	r.t.Helper()
	if r.Close(); len(r.attempts) > 0 {
		r.t.Errorf("also recorded %+v", <-r.attempts)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("never happened:", what)
		}
	}
}

func (r *rig) waitOpen(n int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " open"), func() bool { return r.Open() == n })
}

func TestAttemptsAreCountedForEachDelivery(t *testing.T) {
	r := startRig(t, nil, "[{attempts: 1..2, status: 503, retry_after: 1500ms}]", "[]")
	w := dial(t, r.URL(0))
	for _, event := range []int{0, 2, 0, 2} {
		if got := w.send(event).want(503).Get("Retry-After"); got != "2" {
			t.Errorf("Retry-After: %s", got)
		}
		r.want(sound(history.Attempt{Event: event, Status: 503, RetryAfter: 2 * time.Second}))
	}
	w.send(0).want(200)
	r.want(sound(history.Attempt{Status: 200}))
	dial(t, r.URL(0))
	if diff := cmp.Diff(Stats{Connections: []int{1, 0}, Concurrency: []int{1, 0}, Handshakes: []int{0, 0}}, r.Stats()); diff != "" {
		t.Error(diff)
	}
	r.wantNoMore()
}

func TestFlawsAreRecorded(t *testing.T) {
	r := startRig(t, nil, "[]")
	w := dial(t, r.URL(0))
	good := testPayload(nil, 0)
	w.write(rawRequest(t, w.url, reencode(t, good))).want(200)
	r.want(sound(history.Attempt{Status: 200}))
	w.write(rawRequest(t, w.url, bytes.Replace(good, []byte("xx"), []byte("xy"), 1))).want(200)
	r.want(sound(history.Attempt{Status: 200, Payload: Wrong}))
	w.write(bytes.Replace(rawRequest(t, w.url, good), []byte("sha256="), []byte("sha256=00"), 1)).want(200)
	r.want(sound(history.Attempt{Status: 200, Signature: Wrong}))
	w.write(bytes.Replace(rawRequest(t, w.url, good), []byte("-Signature"), []byte("-Other"), 1)).want(200)
	r.want(history.Attempt{Status: 200, ID: "e1", Signature: Missing})
}

func TestAnEnvelopeWithItsID(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Delivery = Delivery{IDPath: "meta.id", PayloadPath: "data"} }, "[]")
	body := fmt.Appendf(nil, `{"meta":{"id":9007199254740993},"data":%q}`, testPayload(nil, 5))
	dial(t, r.URL(0)).write(rawRequest(t, r.URL(0), body)).want(200)
	r.want(history.Attempt{Event: 5, Status: 200, ID: "9007199254740993"})
}

func TestMisdirectedEventsAreRecordedAsTheyCame(t *testing.T) {
	r := startRig(t, nil, "[{status: 500}]", "[]")
	for _, event := range []int{1, 20_000, 1 << 62} {
		dial(t, r.URL(0)).send(event).want(200)
		r.want(sound(history.Attempt{Event: event, Status: 200}))
	}
}

func TestEveryWayOfSendingIsTolerated(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Delivery = Delivery{} }, "[]")
	path, body := strings.TrimPrefix(r.URL(0), "http://"+hostOf(r.URL(0))), testPayload(nil, 0)
	sized := fmt.Sprintf("Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	for _, raw := range []string{
		"PUT " + path + "/orders?token=1 HTTP/1.1\r\nHost: h\r\n" + sized,
		"GET " + path + "?a=b HTTP/1.1\r\nHost: h\r\n" + sized,
		"POST " + r.URL(0) + " HTTP/1.1\r\nHost: h\r\n" + sized,
		"POST " + path + " HTTP/1.0\r\n" + sized,
		"POST " + path + " HTTP/1.1\r\nHost: h\r\nContent-Type: multipart/form-data; boundary=b\r\n" + strings.SplitN(sized, "\n", 2)[1],
		"POST " + path + " HTTP/1.1\r\nHost: h\r\nAuthorization: " + strings.Repeat("a", 12_000) + "\r\n" + sized,
		fmt.Sprintf("POST %s HTTP/1.1\r\nHost: h\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", path, body[:5], len(body)-5, body[5:]),
	} {
		dial(t, r.URL(0)).write([]byte(raw)).want(200)
		r.want(history.Attempt{Status: 200})
	}
	w := dial(t, r.URL(0))
	w.write(fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: h\r\nContent-Type: text/plain\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", path, len(body))).want(100)
	w.write(body).want(200)
	r.want(history.Attempt{Status: 200})
}

func TestStraysAreAnsweredAndCounted(t *testing.T) {
	r := startRig(t, nil, "[{status: 500}]")
	base := "http://" + hostOf(r.URL(0))
	w := dial(t, r.URL(0))
	w.write(rawRequest(t, w.url, []byte(`{"hookforge":"earlier-1"}`))).want(200)
	w.write([]byte("HEAD / HTTP/1.1\r\nHost: h\r\n\r\n")).wantFor(http.MethodHead, 200)
	w.send(history.Canary).want(200) // no stray, since each endpoint gets one
	dial(t, base+"/elsewhere").send(0).want(404)
	dial(t, base+"/"+testRun+"/hook/1").send(0).want(404)
	dial(t, base).write([]byte("nonsense\r\n\r\n")).want(400)
	dial(t, base).write([]byte("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 999999999\r\n\r\n")).want(413)
	if got := r.Stats().Strays; got != 6 {
		t.Errorf("%d strays", got)
	}
	r.wantNoMore()
}

func TestHalfARequestIsNoAttempt(t *testing.T) {
	r := startRig(t, nil, "[]")
	whole := rawRequest(t, r.URL(0), testPayload(nil, 0))
	chunked := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n30\r\n%s\r\n", r.URL(0), testPayload(nil, 0)[:0x30])
	for _, raw := range [][]byte{whole[:30], whole[:len(whole)-1], whole[:bytes.IndexByte(whole, '{')], chunked, chunked[:len(chunked)-9]} {
		w := dial(t, r.URL(0)).write(raw)
		_ = w.Conn.(*net.TCPConn).CloseWrite()
		if answer, _ := io.ReadAll(w); bytes.Contains(answer, []byte(" 200 ")) {
			t.Errorf("%q was answered %q", raw, answer)
		}
	}
	stalled := dial(t, r.URL(0)).write(whole[:len(whole)-1])
	r.wantNoMore()
	if answer, _ := io.ReadAll(stalled); len(answer) > 0 {
		t.Errorf("closing answered %q", answer)
	}
}

func TestCanary(t *testing.T) {
	for path, want := range map[string]string{"": "", "data": "its body has nothing at delivery.payload_path"} {
		r := startRig(t, func(c *Config) { c.Delivery.PayloadPath = path }, "[{fault: refuse}]")
		w := dial(t, r.CanaryURL())
		w.write(rawRequest(t, w.url, []byte("{}"))).want(200)
		select {
		case <-r.CanaryArrived():
			t.Fatal("a ping passed for the canary")
		default:
		}
		w.send(history.Canary).want(200)
		w.send(history.Canary).want(200)
		<-r.CanaryArrived()
		if got := r.CanaryProblem(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		r.wantNoMore()
	}
}

func TestConcurrencyLimit(t *testing.T) {
	r := startRig(t, nil, "[{above: 2, status: 429}, {fault: timeout}]")
	first := dial(t, r.URL(0)).send(0)
	dial(t, r.URL(0)).send(1)
	r.waitOpen(2)
	dial(t, r.URL(0)).send(2).want(429)
	r.want(sound(history.Attempt{Event: 2, Status: 429}))
	first.Close()
	r.want(sound(history.Attempt{Fault: Timeout, HungUp: true}))
	r.waitOpen(1)
	dial(t, r.URL(0)).send(2)
	r.waitOpen(2)
	if diff := cmp.Diff(Stats{Connections: []int{4}, Concurrency: []int{3}, Handshakes: []int{0}}, r.Stats()); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkAttempt is the receiver's cost for one signed 1 KB attempt, with a raw client's share included.
func BenchmarkAttempt(b *testing.B) {
	for name, rules := range map[string]string{"plain": "[]", "rules": "[{events: 1%, status: 201}, {chance: 5%, status: 202}, {above: 9000000/s, status: 429}]"} {
		b.Run(name, func(b *testing.B) {
			r := startRig(b, func(c *Config) { c.Sink = func(history.Record) {} }, rules)
			raw := rawRequest(b, r.URL(0), testPayload(nil, 0))
			b.ReportAllocs()
			b.SetParallelism(16)
			b.RunParallel(func(pb *testing.PB) {
				w, answer := dial(b, r.URL(0)), make([]byte, 256)
				for pb.Next() {
					_, _ = w.Write(raw)
					if _, err := w.Read(answer); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}

// BenchmarkHanging is the memory that one hanging request holds, both ends of its socket included.
func BenchmarkHanging(b *testing.B) {
	const connections = 5000
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	for b.Loop() {
		r := startRig(b, nil, "[{fault: timeout}]")
		before := inUse()
		var wires []*wire
		for event := range connections {
			w := dial(b, r.URL(0)).send(event)
			w.reader, wires = nil, append(wires, w)
		}
		r.waitOpen(connections)
		b.ReportMetric((inUse()-before)/connections, "B/connection")
		for _, w := range wires {
			w.Close()
		}
		r.Close()
	}
}

func TestOnHoldTellsOfDelaysAndEndlessAnswers(t *testing.T) {
	for rule, want := range map[string]bool{"delay: 1ms": true, "fault: timeout": true, "fault: drip": true, "status: 500": false, "fault: reset": false} {
		var held atomic.Int64
		r := startRig(t, func(c *Config) { c.OnHold = func(attempt int) { held.Store(int64(attempt)) } }, "[{"+rule+"}]")
		dial(t, r.URL(0)).send(0).Close()
		<-r.attempts
		if told := held.Load() == 1; told != want {
			t.Errorf("%s: told %v", rule, told)
		}
	}
}
