package receiver

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookforge/hookforge/internal/history"
)

func parse(t testing.TB, text string) []Rule {
	t.Helper()
	rules, err := ParseRules(text)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestSenselessRulesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"[{attempts: 1}]":                          "no answer",
		"[{status: 100}]":                          "200 to 599",
		"[{status: 600}]":                          "200 to 599",
		"[{fault: timeuot}]":                       "timeout",
		"[{fault: timeout, status: 500}]":          "sends no status",
		"[{fault: reset, status: 500}]":            "sends no status",
		"[{fault: timeout, delay: 1s}]":            "nothing to delay",
		"[{fault: refuse, chance: 5%}]":            "only during",
		"[{fault: redirect, status: 200}]":         "3xx",
		"[{fault: lost-ack, status: 500}]":         "2xx",
		"[{fault: drip, status: 204}]":             "body",
		"[{retry_after: 1s}]":                      "asks for a retry",
		"[{fault: close, retry_after: 1s}]":        "asks for a retry",
		"[{above: 0, status: 429}]":                "above 0/s",
		"[{above: lots, status: 429}]":             "neither a rate",
		"[{attempts: 0, status: 500}]":             "attempts",
		"[{delay: {p50: 2s, p99: 1s}}]":            "at least its p50",
		"[{delay: {p99: 1s}}]":                     "p50",
		"[{delay: 50}]":                            "unit",
		"- status: 500\n- {chance: 1%, delay: 1s}": "rules:2:",
	} {
		if _, err := ParseRules(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestSenselessAnswersAreRefused(t *testing.T) {
	for rule, want := range map[string]string{
		`headers: {X-Note: "a\r\nb: c"}`:         "line break",
		`headers: {"X Note": a}`:                 "not the name of a header",
		`headers: {content-length: 3}`:           "only the receiver sets it",
		`headers: {Transfer-Encoding: chunked}`:  "only the receiver sets it",
		`status: 429, headers: {Retry-After: 3}`: "use retry_after",
		`status: 307, headers: {Location: /x}`:   "of its own",
		`status: 429, as_date: true`:             "has none",
		`interim: 101`:                           "102 to 199",
		`interim: 200`:                           "102 to 199",
		`status: 204, body: x`:                   "has no body",
		`fault: drip, body: x`:                   "of its own",
		`fault: lost-ack, body: ""`:              "sends no answer",
		`fault: refuse, interim: 103`:            "only during",
	} {
		if _, err := ParseRules("[{" + rule + "}]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", rule, err, want)
		}
	}
}

func TestWindowsAndVaries(t *testing.T) {
	rules := parse(t, `
- {during: 1s..2s, status: 200}
- {during: 2s..7s, status: 503}
- {during: 3s.., fault: timeout}
- {during: ..1s, delay: 1s}
- {attempts: 1, status: 500}
- {during: 8s..9s, fault: refuse}`)
	want := []history.Window{
		{From: 2 * time.Second, To: 7 * time.Second, Label: "503"},
		{From: 3 * time.Second, Label: "timeout"},
		{To: time.Second, Label: "delay"},
		{From: 8 * time.Second, To: 9 * time.Second, Label: "refuse", Shut: true},
	}
	if diff := cmp.Diff(want, Windows(rules)); diff != "" {
		t.Error(diff)
	}
	for text, want := range map[string]bool{
		"[{during: 1s.., status: 500}]":                            true,
		"[{above: 4, status: 429}]":                                true,
		"[{attempts: 1, chance: 5%, status: 500}, {delay: 100ms}]": false,
	} {
		if got := Varies(parse(t, text)); got != want {
			t.Errorf("Varies(%s) = %v", text, got)
		}
	}
}

func TestTouchingOutagesAreOne(t *testing.T) {
	got := merge([]history.Window{{From: 9}, {From: 3, To: 5}, {From: 1, To: 3}, {From: 2, To: 4}, {From: 10, To: 11}})
	if diff := cmp.Diff([]TimeRange{{From: 1, To: 5}, {From: 9, To: Forever}}, got); diff != "" {
		t.Error(diff)
	}
}
