package target

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/redact"
)

func TestBodies(t *testing.T) {
	in := &inputs{
		scope:   &scope{values: map[string]value{"n": number("4"), "s": text(`a"b`)}},
		payload: []byte(`{ "big": 12345678901234567890, "x": "<\u00e9$n>" }`),
	}
	for body, want := range map[string]string{
		`{"a":"$n","b":"${n}","c":"n=$n"}`: `{"a":4,"b":"4","c":"n=4"}`,
		`{"$s":"$s","$n":["${s}!"]}`:       `{"a\"b":"a\"b","4":["a\"b!"]}`,
		`["$$n","\"$n\"","\\","$n"]`:       `["$n","\"4\"","\\",4]`,
		`{"data":"$payload"}`:              `{"data":{ "big": 12345678901234567890, "x": "<\u00e9$n>" }}`,
		`"$payload_string"`:                `"{ \"big\": 12345678901234567890, \"x\": \"<\\u00e9$n>\" }"`,
	} {
		equal(t, must(parseJSON(body)).expand(in), want)
	}
}

func TestAValueStaysAValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.String().Draw(t, "value")
		in := &inputs{scope: &scope{values: map[string]value{"v": text(v)}}}

		var body []string
		if err := json.Unmarshal(must(parseJSON(`["$v","<$v>"]`)).append(nil, in), &body); err != nil || len(body) != 2 || body[0] != v || body[1] != "<"+v+">" {
			t.Fatalf("the body gave %q, %v", body, err)
		}
		u, err := url.Parse(must(parseURL("/a/$v?q=$v")).expand(in))
		if err != nil || u.Path != "/a/"+v || u.Query().Get("q") != v || strings.Count(u.EscapedPath(), "/") != 2 {
			t.Fatalf("the URL gave %v, %v", u, err)
		}
	})
}

func TestQuote(t *testing.T) {
	r := &Sender{secrets: redact.New()}
	r.secrets.Add("k/ey 1", "$KEY")
	for answer, want := range map[string]string{
		"bad\r\n\x1b[0m key k%2Fey%201":                     "bad [0m key $KEY",
		`{"data": {"signingSecret": "a\"bc", "id": "7"}}`:   `{"data": {"signingSecret": "[redacted]", "id": "7"}}`,
		`use whsec_AbC+/9= now`:                             `use [redacted] now`,
		strings.Repeat("x", longestQuote-2) + "k/ey 1 more": strings.Repeat("x", longestQuote-2) + "$K...",
	} {
		equal(t, r.quote([]byte(answer)), want)
	}
}
