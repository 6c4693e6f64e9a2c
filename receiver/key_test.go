package receiver

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEd25519AgainstOpenSSL(t *testing.T) {
	dir, now, inBase64 := t.TempDir(), fmt.Sprint(testUnix), base64.StdEncoding.EncodeToString
	openssl := func(args string) []byte { return outputOf(t, dir, nil, "openssl", strings.Fields(args)...) }
	rawKey := func(der []byte) []byte { return der[len(der)-32:] }
	openssl("genpkey -algorithm ed25519 -out key")
	seed, public := rawKey(openssl("pkey -in key -outform DER")), rawKey(openssl("pkey -in key -pubout -outform DER"))
	if err := os.WriteFile(filepath.Join(dir, "text"), []byte("e1."+now+"."+testBody), 0o600); err != nil {
		t.Fatal(err)
	}
	signature := openssl("pkeyutl -sign -rawin -inkey key -in text")
	v1a, whpk := "v1a,"+inBase64(signature), "whpk_"+inBase64(public)
	standard := vendors["standard-webhooks"]
	const spelledOut = "{header: S, algorithm: ed25519, signed: $id.$timestamp.$body, timestamp: {header: T}"
	plain := headerMap{"X-Id": "e1", "T": now, "S": hex.EncodeToString(signature)}

	for i, c := range []struct {
		signature, secret string
		headers           headerMap
		flaw              Flaw
	}{
		{"standard-webhooks", whpk, standard.fill(now, v1a), ""},
		{"standard-webhooks", "whsk_" + inBase64(seed), standard.fill(now, "v1,AAAA v1a,AAAA "+v1a), ""},
		{"svix", "whsk_" + inBase64(slices.Concat(seed, public)), vendors["svix"].fill(now, v1a), ""},
		{"standard-webhooks", testSecret, standard.fill(now, v1a+" "+standard.sign(now)), ""},
		{spelledOut + "}", whpk, plain, ""},
		{spelledOut + "}", inBase64(public), plain, ""},
		{spelledOut + ", key: hex}", hex.EncodeToString(public), plain, ""},
		{"standard-webhooks", "whsk_" + inBase64(public), standard.fill(now, v1a), Wrong},
		{"standard-webhooks", "whsec_" + inBase64(public), standard.fill(now, v1a), Wrong},
		{"standard-webhooks", whpk, standard.fill(now, "v1,"+inBase64(signature)), Wrong},
		{"standard-webhooks", whpk, standard.fill(now, strings.TrimRight(v1a, "=")), Wrong},
		{"standard-webhooks", whpk, standard.fill(fmt.Sprint(testUnix+1), v1a), Wrong},
	} {
		if got := verifyWith(t, c.signature, c.secret, c.headers, testBody); got.flaw != c.flaw {
			t.Errorf("case %d: got %+v", i, got)
		}
		if got := verifyWith(t, c.signature, c.secret, c.headers, testBody+" "); got.flaw != Wrong {
			t.Errorf("case %d, another body: got %+v", i, got)
		}
	}

	for _, secret := range []string{"whpk_", "whpk_!!!!", "whpk_" + inBase64(public[1:]), "whsk_" + inBase64(seed[1:]), "whsk_" + inBase64(slices.Concat(seed, seed)), testSecret} {
		err := Signature{Header: "S", Algorithm: "ed25519"}.Verify(secret, nil, "", nil)
		if err == nil || !strings.Contains(err.Error(), "not an ed25519 key") {
			t.Errorf("%s: got %v", secret, err)
		}
	}
}

func TestOtherPresetsTakeAnEd25519PrefixAsText(t *testing.T) {
	github := vendors["github"]
	github.key = "whsk_secret"
	if got := verifyWith(t, "github", github.key, github.fill("", github.sign("")), testBody); got.flaw != "" {
		t.Errorf("got %+v", got)
	}
}
