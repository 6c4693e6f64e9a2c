package redact

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNoSecretSurvivesAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab/"]{0,4}/[ab/"]{3,4}`), 1, 5).Draw(t, "secrets")
		s := empty()
		for _, secret := range secrets {
			s.Add(secret, "#")
		}
		pieces := rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[abxy ]{0,4}`))).Draw(t, "pieces")
		before := strings.Join(pieces, "")
		after := s.Hide(before)
		for _, secret := range secrets {
			if strings.Contains(after, secret) {
				t.Fatalf("%q is left in %q", secret, after)
			}
		}
		if strings.Count(after, "x") != strings.Count(before, "x") {
			t.Fatalf("%q became %q", before, after)
		}
	})
}

func TestASecretIsFoundHoweverItIsEscaped(t *testing.T) {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inJSON := func(text string) string { quoted, _ := json.Marshal(text); return inner(string(quoted)) }
	encoders := []func(string) string{
		url.QueryEscape, url.PathEscape, html.EscapeString, inJSON,
		func(text string) string { return inner(strconv.QuoteToASCII(text)) },
		func(text string) string { return strings.ReplaceAll(inJSON(text), "/", `\/`) },
		func(text string) string { return strings.ReplaceAll(text, "'", "''") },
		func(text string) string { return inJSON(inJSON(text)) },
		func(text string) string { return inJSON(url.QueryEscape(text)) },
		func(text string) string { return strings.ReplaceAll(html.EscapeString(text), "&#34;", "&quot;") },
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`k1([-"<>&/\\%@é +=']z){1,8}`).Draw(t, "secret")
		s := empty()
		s.Add(secret, "#")
		for i, encode := range encoders {
			if got := s.Hide("a%20b " + encode(secret) + " c&amp;d"); got != "a%20b # c&amp;d" {
				t.Fatalf("encoder %d left %s", i, got)
			}
		}
	})
}

func TestHide(t *testing.T) {
	s := empty()
	s.Add("test", "$MODE")
	s.Add("first line\nsecond line", "$PEM")
	s.Command([]string{"env", "PGPASSWORD=postgres", "TOKEN=3600", "curl", "-u", "me:hunter2"})
	for text, want := range map[string]string{
		"the latest test":                          "the latest $MODE",
		"> second line":                            "> $PEM",
		"postgres took 3600 ms":                    "postgres took 3600 ms",
		"PGPASSWORD=postgres TOKEN=3600":           "PGPASSWORD=[redacted] TOKEN=[redacted]",
		"Basic bWU6aHVudGVyMg==, or hunter2":       "Basic [redacted], or [redacted]",
		"use whsec_AbC+/9= now":                    "use [redacted] now",
		"dial amqp://u:p@s/s@host/x?a=b@c: failed": "dial amqp://u:[redacted]@host/x?a=b@c: failed",
		`{"db":"redis://:pw@h","to":"a@b"}`:        `{"db":"redis://:[redacted]@h","to":"a@b"}`,
		`{"url":"http://h:80","to":"a@b"}`:         `{"url":"http://h:80","to":"a@b"}`,
		"http://h:80/users/a@b http://[::1]:80/@a": "http://h:80/users/a@b http://[::1]:80/@a",
	} {
		equal(t, s.Hide(text), want)
		equal(t, s.Hide(want), want)
	}
}

func TestTheEnvironmentsSecretsAreKnown(t *testing.T) {
	t.Setenv("CI_JOB_TOKEN", "job-4f9a")
	t.Setenv("DATABASE", "postgres://me:hunter2@db/x")
	t.Setenv("REGION", "eu-west-1")
	equal(t, New().Hide("job-4f9a hunter2 eu-west-1"), "[redacted] [redacted] eu-west-1")
}

func TestAnErrorThatQuotesHalfASecret(t *testing.T) {
	const address = "/a/long/path/that/leads/up/to/the/query?token=0123456789abcdef0123456789"
	s := New(Document{YAML: []byte("request: POST " + address)})
	equal(t, s.Error(fmt.Errorf("no url before %.60s", address)).Error(), "no url before /a/long/path/that/leads/up/to/the/query?token=[redacted]")
}

func BenchmarkHide(b *testing.B) {
	s := empty()
	for i := range 10_000 {
		s.Add(fmt.Sprintf("secret-%08x", i*7919), Hidden)
	}
	const refusal = `{"title":"Too Many Requests","status":429,"detail":"the limit of 1000 events a second was reached"}`
	for b.Loop() {
		s.Hide(s.Answer(refusal))
	}
}
