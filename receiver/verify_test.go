package receiver

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

const (
	testSecret  = "whsec_c2VjcmV0LW9mLXRoZS1yZWNlaXZlci10ZXN0cyEhISE="
	otherSecret = "whsec_b3RoZXI="
	testBody    = "{\"order\": 7, \"note\": \"café\"}\n"
)

// testUnix is when the tests sign, since presets refuse an old timestamp.
var testUnix = time.Now().Unix()

type headerMap map[string]string

func (h headerMap) get(name string) []byte {
	for key, value := range h {
		if strings.EqualFold(key, name) {
			return []byte(value)
		}
	}
	return nil
}

func decodeDelivery(text string) (d Delivery, err error) {
	file, err := yamlfile.Parse("delivery", []byte(text))
	if err == nil {
		err = file.Decode(&d)
	}
	return d, err
}

func verifyWith(t testing.TB, signature, secret string, h headerMap, body string) verdict {
	t.Helper()
	delivery, err := decodeDelivery("id_header: X-Id\nsignature: " + signature)
	if err != nil {
		t.Fatal(err)
	}
	scheme, _ := delivery.scheme()
	key, err := scheme.newKey(secret)
	if err != nil {
		t.Fatal(err)
	}
	return scheme.verify(key, h, delivery.eventID(h, nil), []byte(body))
}

// checkSigned wants a request to hold, and to stop holding once anything that it needs is changed or gone.
func checkSigned(t *testing.T, signature string, h headerMap, signed int64) {
	t.Helper()
	if got := verifyWith(t, signature, testSecret, h, testBody); got != (verdict{signed: signed}) {
		t.Errorf("%s: got %+v", signature, got)
	}
	if got := verifyWith(t, signature, testSecret, h, testBody+" "); got.flaw != Wrong {
		t.Errorf("%s, another body: got %+v", signature, got)
	}
	if got := verifyWith(t, signature, otherSecret, h, testBody); got.flaw != Wrong {
		t.Errorf("%s, another secret: got %+v", signature, got)
	}
	if got := verifyWith(t, signature, testSecret, nil, testBody); got.flaw != Missing {
		t.Errorf("%s, no headers: got %+v", signature, got)
	}
	for name, value := range h {
		for _, changed := range []string{"", value[:len(value)-1]} {
			h[name] = changed
			if got := verifyWith(t, signature, testSecret, h, testBody); got.flaw == "" {
				t.Errorf("%s holds with %s: %s", signature, name, changed)
			}
		}
		h[name] = value
	}
}

func TestStandardWebhooksAgainstItsOwnLibrary(t *testing.T) {
	signer, err := standardwebhooks.NewWebhook(testSecret)
	if err != nil {
		t.Fatal(err)
	}
	signature, err := signer.Sign("msg_1", time.Unix(testUnix, 0), []byte(testBody))
	if err != nil {
		t.Fatal(err)
	}
	for preset, brand := range map[string]string{"standard-webhooks": "webhook", "svix": "svix"} {
		for _, before := range []string{"", "v1,b2xk v1a,b3RoZXI= "} {
			checkSigned(t, preset, headerMap{brand + "-id": "msg_1", brand + "-timestamp": fmt.Sprint(testUnix), brand + "-signature": before + signature}, testUnix)
		}
	}
}

func TestSchemesAgainstOpenSSL(t *testing.T) {
	openssl := testenv.Program(t, "openssl")
	mac := func(algorithm, before string) []byte {
		command := exec.Command(openssl, "dgst", "-"+algorithm, "-binary", "-hmac", testSecret)
		command.Stdin = strings.NewReader(before + testBody)
		sum, err := command.Output()
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	inHex := func(before string) string { return hex.EncodeToString(mac("sha256", before)) }
	ts, at := fmt.Sprint(testUnix), time.Unix(testUnix, 0)
	old := strings.Repeat("ab", 32)
	for _, c := range []struct {
		signature string
		headers   headerMap
		signed    int64
	}{
		{"hookforge", headerMap{"X-HookForge-Timestamp": ts, "X-HookForge-Signature": "sha256=" + inHex(ts+".")}, testUnix},
		{"hookforge", headerMap{"X-HookForge-Timestamp": ts, "X-HookForge-Signature": "sha256=" + old + " sha256=" + inHex(ts+".")}, testUnix},
		{"stripe", headerMap{"Stripe-Signature": "t=" + ts + ",v0=" + old + ",v1=" + old + ",v1=" + inHex(ts+".")}, testUnix},
		{"GitHub", headerMap{"X-Hub-Signature-256": "sha256=" + inHex("")}, 0},
		{"shopify", headerMap{"X-Shopify-Hmac-Sha256": base64.StdEncoding.EncodeToString(mac("sha256", ""))}, 0},
		{"slack", headerMap{"X-Slack-Request-Timestamp": ts, "X-Slack-Signature": "v0=" + inHex("v0:"+ts+":")}, testUnix},
		{
			`{header: X-Outpost-Signature, value: '([0-9a-f]{64})', timestamp: {header: X-Outpost-Timestamp, format: rfc3339}}`,
			headerMap{"X-Outpost-Timestamp": at.UTC().Format(time.RFC3339), "X-Outpost-Signature": "v0=" + old + "," + inHex("")}, testUnix,
		},
		{
			`{header: X-Outpost-Signature, prefix: v0=, timestamp: {header: X-Outpost-Timestamp, format: rfc3339}}`,
			headerMap{"X-Outpost-Timestamp": at.Add(time.Second / 2).In(time.FixedZone("", 3600)).Format(time.RFC3339Nano), "X-Outpost-Signature": "v0=" + inHex("")}, testUnix,
		},
		{
			`{header: X-Convoy-Signature, prefix: v1=, signed: "$timestamp,$body", timestamp: {prefix: t=}}`,
			headerMap{"X-Convoy-Signature": "t=" + ts + ",v1=" + inHex(ts+",")}, testUnix,
		},
		{
			`{header: X-Convoy-Signature, value: 'v1=([0-9a-f]+)', encoding: hex, signed: "$timestamp,$body", timestamp: {value: 't=(\d+)'}}`,
			headerMap{"X-Convoy-Signature": "t=" + ts + ",v1=" + inHex(ts+",")}, testUnix,
		},
		{
			`{header: X-Hook0-Signature, prefix: v1=, timestamp: {prefix: t=}, header_list: 'h=([^,]*)', signed: $timestamp.$header_names.$header_values.$body}`,
			headerMap{
				"X-Event-Id": "e1", "X-Event-Type": "order.paid",
				"X-Hook0-Signature": "t=" + ts + ",h=x-event-id x-event-type,v1=" + inHex(ts+".x-event-id x-event-type.e1.order.paid."),
			}, testUnix,
		},
		{
			`{header: X-Sig, algorithm: sha512, encoding: base64url, signed: '${id}$$$timestamp$body', timestamp: {header: X-At, format: milliseconds}}`,
			headerMap{"X-Id": "e1", "X-At": ts + "999", "X-Sig": base64.RawURLEncoding.EncodeToString(mac("sha512", "e1$"+ts+"999"))}, testUnix,
		},
		{`{header: X-Sig, algorithm: sha1}`, headerMap{"X-Sig": strings.ToUpper(hex.EncodeToString(mac("sha1", "")))}, 0},
	} {
		checkSigned(t, c.signature, c.headers, c.signed)
	}

	for name, h := range map[string]headerMap{
		"no prefix":    {"X-HookForge-Timestamp": ts, "X-HookForge-Signature": inHex(ts + ".")},
		"other prefix": {"X-HookForge-Timestamp": ts, "X-HookForge-Signature": "xsha256=" + inHex(ts+".")},
		"milliseconds": {"X-HookForge-Timestamp": ts + "000", "X-HookForge-Signature": "sha256=" + inHex(ts+"000.")},
		"half a sum":   {"X-HookForge-Timestamp": ts, "X-HookForge-Signature": "sha256=" + inHex(ts + ".")[:32]},
	} {
		if got := verifyWith(t, "hookforge", testSecret, h, testBody); got.flaw != Wrong {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	inHexKey := hex.EncodeToString([]byte(testSecret))
	if got := verifyWith(t, "{header: X-Sig, key: hex}", inHexKey, headerMap{"X-Sig": inHex("")}, testBody); got.flaw != "" {
		t.Errorf("a key in hex: got %+v", got)
	}
}

func TestSenselessDeliveriesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"signature: strype":                                         "stripe",
		"signature: {prefix: v1=}":                                  "header",
		"signature: {header: 'X Sig'}":                              "not the name of a header",
		"signature: {header: S, value: 'v1=.*'}":                    "one group",
		"signature: {header: S, value: '('}":                        "missing closing",
		"signature: {header: S, value: '(.*)', prefix: a}":          "not both",
		"signature: {header: S, encoding: base32}":                  "base64",
		"signature: {header: S, signed: $bdy}":                      "$body",
		"signature: {header: S, signed: $timestamp}":                "must hold $body",
		"signature: {header: S, signed: $timestamp.$body}":          "needs a timestamp",
		"signature: {header: S, signed: $header_names.$body}":       "header_list",
		"signature: {header: S, signed: $id.$body}":                 "id_header or id_path",
		"signature: {header: S, timestamp: {format: rfc3339}}":      "a header of its own",
		"signature: {header: S, timestamp: {header: T, format: x}}": "seconds",
		"signature: {header: S, algorithm: ed25519, key: text}":     "base64 or hex",
		"{id_header: X-Id, id_path: id}":                            "not both",
	} {
		if _, err := decodeDelivery(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestAnUnusableSecretIsRefusedUnquoted(t *testing.T) {
	_, err := New(Options{Secret: "hunter2!", Signature: &Signature{Preset: "svix"}})
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

// FuzzHeaders has no access to the key, so nothing that it makes may verify.
func FuzzHeaders(f *testing.F) {
	f.Add("t=1,v1=00,h=a b", fmt.Sprint(testUnix), []byte("{}"))
	f.Add("v1,AAAA v1, sha256= v0=,;", "2027-01-15T08:00:00Z", []byte{})
	signatures := []Signature{{
		Header: "Signature", Value: `v1=(\w*)|x`, HeaderList: "h=([^,]*)", Signed: "$header_names$header_values$body",
		Timestamp: &Timestamp{Header: "Time", Format: "rfc3339"},
	}}
	for _, name := range Presets() {
		signatures = append(signatures, Signature{Preset: name})
	}
	keys := map[*scheme]*key{}
	for _, signature := range signatures {
		scheme, err := signature.compile()
		if err == nil {
			keys[scheme], err = scheme.newKey(testSecret)
		}
		if err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, signature, timestamp string, body []byte) {
		for scheme, key := range keys {
			h := http.Header{"Webhook-Id": {"e1"}}
			if scheme.timestamp != nil {
				h.Set(scheme.timestamp.header, timestamp)
			}
			h.Set(scheme.signature.header, signature)
			before := bytes.Clone(body)
			if got := scheme.verify(key, &httpCaller{request: &http.Request{Header: h}}, "", body); got.flaw == "" || got.reason == "" || !bytes.Equal(body, before) {
				t.Fatalf("%s: got %+v", scheme.signature.header, got)
			}
		}
	})
}
