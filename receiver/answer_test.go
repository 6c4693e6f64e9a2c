package receiver

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

func TestAnswers(t *testing.T) {
	const plain = "text/plain; charset=utf-8"
	for _, c := range []struct {
		rule                    string
		interim, status         int
		contentType, note, body string
	}{
		{"status: 200", 0, 200, plain, "", "OK"},
		{"status: 299", 0, 299, plain, "", "Noted"},
		{"status: 503", 0, 503, plain, "", "Service Unavailable"},
		{"status: 204", 0, 204, "", "", ""},
		{"status: 205", 0, 205, "", "", ""},
		{"status: 304", 0, 304, "", "", ""},
		{`body: ""`, 0, 200, "", "", ""},
		{`body: "\0{é", headers: {content-type: application/json}`, 0, 200, "application/json", "", "\x00{é"},
		{`status: 202, interim: 103, headers: {X-Note: "café"}, body: "<p>", delay: 1ms`, 103, 202, plain, "café", "<p>"},
	} {
		rules := "[{" + c.rule + "}]"
		_, handler := startHandler(t, Options{Rules: parse(t, rules)})
		for _, url := range []string{startRig(t, nil, rules).URL(0), handler} {
			w := dial(t, url)
			for _, method := range []string{"POST", "HEAD", "POST"} { // a byte too many or too few would spoil the next
				w.write(bytes.Replace(rawRequest(t, url, testPayload(nil, 0)), []byte("POST"), []byte(method), 1))
				if c.interim != 0 {
					w.want(c.interim)
				}
				header := w.wantFor(method, c.status)
				if strings.Join(header["Content-Type"], "|") != c.contentType || header.Get("X-Note") != c.note || method == "POST" && string(w.body) != c.body {
					t.Errorf("%s at %s: got %v and %q", c.rule, url, header, w.body)
				}
			}
		}
	}
}

func TestNoOrdinaryBodyIsJSON(t *testing.T) {
	for status := 200; status < 600; status++ {
		if body := (Answer{Status: status}).body(); json.Valid([]byte(body)) {
			t.Errorf("%d has %q", status, body)
		}
	}
}

func TestHTTP10GetsNoInterimAnswer(t *testing.T) {
	r := startRig(t, nil, "[{interim: 103}]")
	dial(t, r.URL(0)).write(bytes.Replace(rawRequest(t, r.URL(0), testPayload(nil, 0)), []byte("HTTP/1.1"), []byte("HTTP/1.0"), 1)).want(200)
}

func TestRetryAfterAsADate(t *testing.T) {
	r := startRig(t, nil, "[{status: 429, retry_after: 2s, as_date: true, delay: 5ms}]")
	before := time.Now()
	header := dial(t, r.URL(0)).send(0).want(429)
	after := time.Now()
	date, err := http.ParseTime(header.Get("Retry-After"))
	sent, _ := http.ParseTime(header.Get("Date"))
	if err != nil || date.Before(before.Add(2*time.Second)) || date.After(after.Add(3*time.Second)) || sent.Before(before.Truncate(time.Second)) {
		t.Fatalf("at %v, got %v", after, header)
	}
	a := <-r.attempts
	if !a.Dated || a.RetryAfter < date.Sub(after) || a.RetryAfter > date.Sub(before) {
		t.Errorf("recorded %+v for a date %v ahead", a, date.Sub(after))
	}
}

func TestAnEndlessAnswerHasTheRulesHeaders(t *testing.T) {
	r := startRig(t, nil, "[{fault: drip, interim: 102, headers: {Content-Type: application/json}}]")
	w := dial(t, r.URL(0)).send(0)
	w.want(102)
	if got := w.want(200)["Content-Type"]; len(got) != 1 || got[0] != "application/json" {
		t.Errorf("got %q", got)
	}
	w.Close()
	r.want(sound(history.Attempt{Status: 200, Fault: Drip, HungUp: true, Interim: 102}))
}
