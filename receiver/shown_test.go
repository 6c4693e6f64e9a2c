package receiver

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
)

func TestDifference(t *testing.T) {
	long := strings.Repeat("a", 100)
	for _, c := range [][3]string{
		{`{"a":1,"b":[1,{"n":9007199254740993}]}`, `{"b":[1.0,{"n":9007199254740992}],"a":1}`, `at payload.b.1.n, 9007199254740993 was published and 9007199254740992 arrived`},
		{`{"a":null}`, `{}`, `at payload.a, null was published and nothing arrived`},
		{`{"a":[]}`, `{"a":{ "b": 1 }}`, `at payload.a, [] was published and {"b":1} arrived`},
		{`{}`, `{"try":2}`, `at payload.try, nothing was published and 2 arrived`},
		{`{}`, `{"meta":{"api_key":"` + long + `"}}`, `at payload.meta, nothing was published and [redacted] arrived`},
		{`{"a":"é"}`, `{"a":"e\u0301"}`, `at payload.a, "\u00e9" was published and "e\u0301" arrived`},
		{`{"a":"` + long + `b` + long + `"}`, `{"a":"` + long + `"}`, `at payload.a, "...` + long[:20] + `b` + long[:39] + `..." was published and "...` + long[:20] + `" arrived`},
		{`{"a":1}`, `{"a":1`, `its payload, or what is around that, is not valid JSON`},
	} {
		if got := difference(c[0], c[1]); got != c[2] {
			t.Errorf("got  %s\nwant %s", got, c[2])
		}
	}
}

func FuzzDifference(f *testing.F) {
	for _, c := range jsonPairs {
		f.Add(c.a, c.b)
	}
	f.Fuzz(func(t *testing.T, published, arrived string) {
		if _, valid := fingerprint([]byte(published)); valid {
			if got := difference(published, arrived); got == "" || len(got) > 3000 {
				t.Errorf("got %q", got)
			}
		}
	})
}

func TestTheFirstFlawsOfEachKindAreShown(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Groups[0].Query = "token=a%2Fb" }, "[]")
	good := testPayload(nil, 0)
	changed := bytes.Replace(good, []byte(`"pad"`), []byte(`"Pad"`), 1)
	dial(t, r.CanaryURL()).postWith(nil, testPayload(nil, history.Canary)).want(200) // uses up none of them
	for want, send := range map[string]func(){
		"no signature matches": func() { dial(t, r.URL(0)).postWith(changed, good).want(200) },
		"at payload.pad, ":     func() { dial(t, r.URL(0)).post(changed).want(200) },
		"the query token=a%2Fb": func() {
			dial(t, strings.Replace(r.URL(0), "%2F", "/", 1)).post(good).want(200)
		},
	} {
		for i := range shownPerKind + 1 {
			send()
			shown := (<-r.attempts).Shown
			if (shown != nil) != (i < shownPerKind) || shown != nil && (!strings.Contains(shown.Difference, want) || !strings.HasPrefix(shown.Target, "POST /"+testRun+"/hook/0?token=a")) {
				t.Errorf("%s, %d: got %+v", want, i, shown)
			}
		}
	}
}

func TestShownHeadersHoldNoCredentials(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Delivery.Signature = &Signature{Header: "X-Sig"} }, "[]")
	headers := []string{
		"Authorization", "Bearer hush", "Proxy-Authorization", "hush", "Cookie", "a=hush", "X-Api-Key", "hush", "X-Gitlab-Token", "hush",
		"X-Sig", "00ff", "A-Long", strings.Repeat("l", 5000), "A-Odd", "\u009b2J",
	}
	for i := range shownHeaders {
		headers = append(headers, fmt.Sprint("Z-", i), "z")
	}
	dial(t, r.URL(0)).postWith(nil, testPayload(nil, 0), headers...).want(200)
	lines := (<-r.attempts).Shown.Headers
	for _, want := range []string{"Authorization: [redacted]", "Cookie: [redacted]", "X-Sig: 00ff", "X-Id: e1", "A-Odd: \ufffd2J", "Content-Type: application/json"} {
		if !slices.Contains(lines, want) {
			t.Errorf("no %q", want)
		}
	}
	if all := strings.Join(lines, "\n"); strings.Contains(all, "hush") || len(lines) != shownHeaders+1 || len(lines[0]) > shownLine+3 || !strings.Contains(all, "Signature: sha256=") {
		t.Error(all)
	}
}

func TestAShownURLHoldsNoCredentialOfTheSenders(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Groups[0].Query = "token=a%2Fb" }, "[]")
	address, _, _ := strings.Cut(r.URL(0), "?")
	dial(t, address+"?token=a/b&api_key=hush&n=1").send(0).want(200)
	if got := (<-r.attempts).Shown.Target; !strings.HasSuffix(got, "?token=a/b&api_key=[redacted]&n=1") {
		t.Error(got)
	}
}
