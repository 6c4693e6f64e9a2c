package receiver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func newHandler(t *testing.T, options Options) *Handler {
	t.Helper()
	h, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func startHandler(t *testing.T, options Options) (*Handler, string) {
	t.Helper()
	h := newHandler(t, options)
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	t.Cleanup(h.Close)
	return h, server.URL
}

func wait(t *testing.T, h *Handler, n int) []Attempt {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	attempts, err := h.Wait(ctx, n)
	if err != nil {
		t.Fatal(err)
	}
	return attempts
}

// call takes headers as names and values in turn.
func call(h http.Handler, method, target, body string, headers ...string) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	h.ServeHTTP(recorder, request)
	return recorder
}

func TestADeliveryIsKnownByItsIDOrElseItsBody(t *testing.T) {
	h := newHandler(t, Options{})
	call(h, "POST", "/a", "one")
	call(h, "POST", "/a", "two")
	call(h, "POST", "/a", "one")
	call(h, "POST", "/b", "one")
	call(h, "POST", "/a", "one", "Webhook-Id", "e1")
	call(h, "POST", "/a", "changed", "Webhook-Id", "e1")
	var numbers []int
	for _, attempt := range h.Attempts() {
		numbers = append(numbers, attempt.Number)
	}
	if diff := cmp.Diff([]int{1, 1, 2, 1, 1, 2}, numbers); diff != "" {
		t.Error(diff)
	}
}

func TestHandlerVerifies(t *testing.T) {
	h := newHandler(t, Options{Secret: testSecret, Signature: &Signature{Preset: "hookforge"}, IDHeader: "X-Id"})
	h.ServeHTTP(httptest.NewRecorder(), signedRequest(t, "/", []byte(testBody)))
	call(h, "POST", "/", testBody)
	got := h.Attempts()
	if a := got[0]; !a.Verified || a.ID != "e1" || a.Signed.Unix() != testUnix || a.Body != testBody {
		t.Errorf("got %+v", a)
	}
	if a := got[1]; a.Verified || a.Flaw != Missing || a.Reason != "no X-HookForge-Signature header" || a.Status != 200 {
		t.Errorf("got %+v", a)
	}
	for _, half := range []Options{{Secret: testSecret}, {Signature: &Signature{Preset: "stripe"}}} {
		if _, err := New(half); err == nil {
			t.Errorf("%+v would verify nothing, and was accepted", half)
		}
	}
}

func TestHandlerTakesSharesInTheOrderOfArrival(t *testing.T) {
	h := newHandler(t, Options{Rules: parse(t, "[{events: 5%, status: 400}]")})
	for round := range 2 {
		rejected := 0
		for event := range 200 {
			if call(h, "POST", "/", fmt.Sprint(event)).Code == 400 {
				rejected++
			}
		}
		if rejected != 10 {
			t.Errorf("round %d: %d rejected", round, rejected)
		}
	}
}

func TestDuringCountsFromSetRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHandler(t, Options{})
		time.Sleep(time.Hour)
		if err := h.SetRules(parse(t, "[{during: 1s..2s, status: 503}]")...); err != nil {
			t.Fatal(err)
		}
		for _, want := range []int{200, 503, 200} {
			if got := call(h, "POST", "/", "").Code; got != want {
				t.Errorf("got %d, want %d", got, want)
			}
			time.Sleep(time.Second)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if attempts, err := h.Wait(ctx, 4); len(attempts) != 3 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %d attempts and %v", len(attempts), err)
		}
	})
}

func TestHandlerRedirectsAndRefuses(t *testing.T) {
	h, url := startHandler(t, Options{Rules: []Rule{{Fault: Redirect}}})
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	post := func() error {
		response, err := client.Post(url+"/hook", "", strings.NewReader("{}"))
		if err == nil {
			response.Body.Close()
		}
		return err
	}
	if err := errors.Join(post(), h.SetRules(Rule{Fault: Refuse})); err != nil || post() == nil {
		t.Fatalf("got %v, or was not refused", err)
	}
	got := wait(t, h, 3)
	if a := got[1]; got[0].Status != 302 || !a.Followed || a.Status != 200 || a.Path != "/hook" || got[2].Fault != Refuse {
		t.Errorf("got %+v", got)
	}
}

func TestClosingAHandlerEndsWhatIsHeld(t *testing.T) {
	for _, rule := range []Rule{{Fault: Timeout}, {Fault: Flood}, {Delay: FixedDelay(time.Hour)}} {
		arrived := make(chan Answer, 1)
		h, url := startHandler(t, Options{Rules: []Rule{rule}, OnArrival: func(_ Attempt, a Answer) { arrived <- a }})
		dial(t, url).send(0)
		if answer := <-arrived; answer.Fault != rule.Fault || !h.Attempts()[0].Ended.IsZero() {
			t.Errorf("%+v: got %+v", rule, answer)
		}
		h.Close()
		if a := wait(t, h, 1)[0]; a.HungUp || a.Ended.IsZero() {
			t.Errorf("%+v: got %+v", rule, a)
		}
	}
}

func TestAHandlersMemoryIsBounded(t *testing.T) {
	var log attemptLog
	for range MaxKeptAttempts + 5 {
		log.add(&Attempt{})
	}
	if len(log.kept) != MaxKeptAttempts || log.kept[0].Seq != 6 {
		t.Errorf("kept %d from %d", len(log.kept), log.kept[0].Seq)
	}
	large := strings.Repeat("x", MaxKeptBytes/4)
	for range 6 {
		log.add(&Attempt{Body: large})
	}
	if len(log.kept) != 4 {
		t.Errorf("kept %d large ones", len(log.kept))
	}

	var d deliveries
	for identity := range uint64(2*MaxKeptDeliveries + 10) {
		if d.count(identity + 1); identity%(MaxKeptDeliveries/2) == 0 {
			d.count(0)
		}
	}
	if held, busy := len(d.newer)+len(d.older), d.count(0); held > 2*MaxKeptDeliveries || busy.attempts != 6 {
		t.Errorf("holds %d, and the busy one is at %+v", held, busy)
	}
}

func TestControl(t *testing.T) {
	h := newHandler(t, Options{})
	control := Groups{"shop": h}.Control()
	const rules = `[{during: 0s..1h, attempts: 1.., events: 100%, status: 503, retry_after: 2s},
		{attempts: 3, status: 429, retry_after: 1s, as_date: true, interim: 103, headers: {X-Note: é}, body: ""},
		{above: 600/m, chance: 0.5%, delay: {p50: 1ms, p99: 2ms}}, {attempts: 2, above: 4, fault: lost-ack, delay: 1ms}]`
	if got := call(control, "PUT", "/groups/shop/rules", rules); got.Code != 200 {
		t.Fatal(got.Body)
	}
	if diff := cmp.Diff(parse(t, rules), parse(t, call(control, "GET", "/groups/shop/rules", "").Body.String())); diff != "" {
		t.Error(diff)
	}
	for _, c := range []struct {
		method, target, body string
		status               int
		want                 string
	}{
		{"GET", "/groups", "", 200, `["shop"]`},
		{"GET", "/groups/shop/attempts", "", 200, "[]"},
		{"GET", "/groups/shap/rules", "", 404, `"shop"`},
		{"GET", "/groups/shop/attempts?after=x", "", 400, "after"},
		{"PUT", "/groups/shop/rules", `[{"staus": 500}]`, 400, `"status"`},
		{"PUT", "/groups/shop/rules", "", 400, "empty"},
	} {
		if got := call(control, c.method, c.target, c.body); got.Code != c.status || !strings.Contains(got.Body.String(), c.want) {
			t.Errorf("%+v: got %d %s", c, got.Code, got.Body)
		}
	}
	call(h, "POST", "/", "first")
	call(h, "POST", "/", "second")
	var attempts []Attempt
	if err := json.Unmarshal(call(control, "GET", "/groups/shop/attempts?after=1", "").Body.Bytes(), &attempts); err != nil {
		t.Fatal(err)
	}
	if len(attempts) != 1 || attempts[0].Body != "second" || attempts[0].Status != 503 {
		t.Errorf("got %+v", attempts)
	}
	if got := call(control, "PUT", "/groups/shop/rules", "[]"); got.Code != 200 || len(h.Rules()) != 0 {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
}

func TestControlOnLoopbackRefusesOtherNames(t *testing.T) {
	server := httptest.NewServer(Groups{}.Control())
	defer server.Close()
	for host, status := range map[string]int{"localhost:1": 200, "127.0.0.1": 200, "[::1]:1": 200, "shop.example": 403} {
		dial(t, server.URL).write([]byte("GET /groups HTTP/1.1\r\nHost: " + host + "\r\n\r\n")).want(status)
	}
}

func TestEachGroupHasAPath(t *testing.T) {
	groups := Groups{"up": newHandler(t, Options{}), "a/b c": newHandler(t, Options{Rules: []Rule{{Status: 503}}})}
	for target, want := range map[string]int{"/up": 200, "/up/orders?x=1": 200, "/a%2Fb%20c": 503, "/upper": 404, "/": 404} {
		if got := call(groups, "POST", target, "").Code; got != want {
			t.Errorf("%s: got %d, want %d", target, got, want)
		}
	}
	if delete(groups, "up"); call(groups, "POST", "/anywhere", "").Code != 503 {
		t.Error("a single group does not take every path")
	}
}

func TestASendersTextStaysTextOnATerminal(t *testing.T) {
	attempt := Attempt{
		Method: "POST", Path: "/a\nb", ID: "\x1b[2J\u202e\x9b", Number: 2, Flaw: Wrong, Reason: "why",
		Body: `{"é":"` + strings.Repeat("x", 100),
	}
	want := `00:00:00.000  POST /a\nb  id \x1b[2J\u202e\x9b  attempt 2  signature WRONG (why)  107 B {"é":"` + strings.Repeat("x", 74) + "..."
	if diff := cmp.Diff(want, attempt.String()); diff != "" {
		t.Error(diff)
	}
}
