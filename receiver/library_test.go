package receiver

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookforge/hookforge/internal/testenv"
)

// frozenNow is the time in a synctest bubble. The libraries are given the same, so a limit can be tried to the second.
const frozenNow = 946_684_800

// vendor is how one signs, written apart from the presets. {t} is the timestamp and {s} the signatures.
type vendor struct {
	headers        headerMap
	prefix, before string // of a signature, and of the body in the signed text
	encode         func([]byte) string
	key            string
}

func standardVendor(brand string) vendor {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(testSecret, "whsec_"))
	return vendor{headerMap{brand + "-id": "e1", brand + "-timestamp": "{t}", brand + "-signature": "{s}"}, "v1,", "e1.{t}.", base64.StdEncoding.EncodeToString, string(key)}
}

var vendors = map[string]vendor{
	"hookforge":         {headerMap{"x-hookforge-timestamp": "{t}", "x-hookforge-signature": "{s}"}, "sha256=", "{t}.", hex.EncodeToString, testSecret},
	"stripe":            {headerMap{"stripe-signature": "t={t},{s}"}, "v1=", "{t}.", hex.EncodeToString, testSecret},
	"github":            {headerMap{"x-hub-signature-256": "{s}"}, "sha256=", "", hex.EncodeToString, testSecret},
	"shopify":           {headerMap{"x-shopify-hmac-sha256": "{s}"}, "", "", base64.StdEncoding.EncodeToString, testSecret},
	"slack":             {headerMap{"x-slack-request-timestamp": "{t}", "x-slack-signature": "{s}"}, "v0=", "v0:{t}:", hex.EncodeToString, testSecret},
	"standard-webhooks": standardVendor("webhook"),
	"svix":              standardVendor("svix"),
}

func (v vendor) sum(timestamp string) []byte {
	mac := hmac.New(sha256.New, []byte(v.key))
	mac.Write([]byte(strings.ReplaceAll(v.before, "{t}", timestamp) + testBody))
	return mac.Sum(nil)
}

func (v vendor) sign(timestamp string) string { return v.prefix + v.encode(v.sum(timestamp)) }

func (v vendor) fill(timestamp, signatures string) headerMap {
	h := headerMap{}
	for name, value := range v.headers {
		h[name] = strings.TrimSpace(strings.NewReplacer("{t}", timestamp, "{s}", signatures).Replace(value)) // as HTTP does
	}
	return h
}

// variants are an honest request's headers, and then many ways to change them.
func (v vendor) variants() []headerMap {
	now := fmt.Sprint(frozenNow)
	sum, right, other := v.sum(now), v.sign(now), v.prefix+v.encode(make([]byte, sha256.Size))
	bare, inBase64 := v.encode(sum), base64.StdEncoding.EncodeToString(sum)
	spareBitSet := inBase64[:42] + string(inBase64[42]+1) + "="
	signatures := []string{
		right, other, "", bare, v.prefix, right[:len(right)-1], right + "=", right + "0", `"` + right + `"`, "x" + right,
		strings.ToUpper(v.prefix) + bare, v.prefix + " " + bare, v.prefix + v.prefix + bare, "v2=" + bare, "v1a," + bare,
	}
	for _, spelling := range []string{
		hex.EncodeToString(sum), fmt.Sprintf("%X", sum), inBase64, spareBitSet,
		base64.RawStdEncoding.EncodeToString(sum), base64.URLEncoding.EncodeToString(sum),
	} {
		signatures = append(signatures, v.prefix+spelling)
	}
	for _, between := range []string{" ", "  ", "\t", ",", ", ", " ,", ",,", ";", "; ", "="} {
		for _, beside := range []string{other, right, "", "x", "t=" + now, "t=1"} {
			signatures = append(signatures, right+between+beside, beside+between+right)
		}
	}
	var all []headerMap
	for _, text := range signatures {
		all = append(all, v.fill(now, text))
	}

	timestamps := []string{"", "0", "-" + now, "+" + now, "0" + now, " " + now, now + ".0", now + ".5", now + "000", now + "s", now + " x", now + "," + now, "2000-01-01T00:00:00Z"}
	for _, off := range []int{-86400, -301, -300, 300, 301, 86400} {
		timestamps = append(timestamps, fmt.Sprint(frozenNow+off))
	}
	for _, timestamp := range timestamps {
		all = append(all, v.fill(timestamp, v.sign(timestamp)), v.fill(timestamp, right))
	}

	renamer := strings.NewReplacer("svix-", "webhook-", "webhook-", "svix-", "x-", "")
	allRenamed := headerMap{}
	for name, value := range all[0] {
		without, renamed, both := maps.Clone(all[0]), maps.Clone(all[0]), maps.Clone(all[0])
		delete(without, name)
		delete(renamed, name)
		renamed[renamer.Replace(name)], both[renamer.Replace(name)], allRenamed[renamer.Replace(name)] = value, "x", value
		all = append(all, without, renamed, both)
	}
	v.before = strings.TrimPrefix(v.before, "e1")
	noID := v.fill(now, v.sign(now))
	maps.DeleteFunc(noID, func(_, value string) bool { return value == "e1" })
	return append(all, allRenamed, noID)
}

func (h headerMap) http() http.Header {
	header := http.Header{}
	for name, value := range h {
		header.Set(name, value)
	}
	return header
}

func outputOf(t *testing.T, dir string, input []byte, program string, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	command.Dir, command.Stdin, command.Stderr = dir, bytes.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &complaints)
	}
	return output
}

// installLibraries makes a folder with the vendors' packages, and the Go function of the docs on the frozen clock.
func installLibraries(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/vendors")); err != nil {
		t.Fatal(err)
	}
	outputOf(t, dir, nil, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
	page, err := os.ReadFile("../docs/signatures.md")
	if err != nil {
		t.Fatal(err)
	}
	function := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(string(page))[1]
	function = strings.ReplaceAll(function, "time.Since(", fmt.Sprintf("time.Unix(%d, 0).Sub(", frozenNow))
	if err := os.WriteFile(filepath.Join(dir, "docs.go"), []byte("package main\n"+function), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestE2EPresetsAgreeWithTheirLibraries(t *testing.T) {
	type request struct {
		Preset, Body string
		Headers      headerMap
	}
	dir := installLibraries(t)
	for _, preset := range Presets() {
		t.Run(preset, func(t *testing.T) {
			var requests []request
			for _, h := range vendors[preset].variants() {
				requests = append(requests, request{preset, testBody, h}, request{preset, testBody + " ", h})
			}
			input, err := json.Marshal(requests)
			if err != nil {
				t.Fatal(err)
			}
			command := []string{"node", "verify.js", testSecret, fmt.Sprint(frozenNow)}
			if preset == "hookforge" {
				command = []string{"go", "run", "main.go", "docs.go", testSecret}
			}
			var accepted []bool
			if err := json.Unmarshal(outputOf(t, dir, input, command[0], command[1:]...), &accepted); err != nil {
				t.Fatal(err)
			}
			if len(accepted) != len(requests) || !slices.Equal(accepted[:2], []bool{true, false}) {
				t.Fatalf("the library must accept the honest request, and not with another body: got %v", accepted)
			}
			synctest.Test(t, func(t *testing.T) {
				for i, r := range requests {
					if strings.Contains(fmt.Sprint(r.Headers), fmt.Sprint(frozenNow, "000")) {
						accepted[i] = false // no preset takes milliseconds, although two of the libraries do
					}
					if err := (Signature{Preset: preset}).Verify(testSecret, r.Headers.http(), "", []byte(r.Body)); (err == nil) != accepted[i] {
						t.Errorf("%q: the library accepts it: %t; the preset says: %v", r.Headers, accepted[i], err)
					}
				}
			})
			t.Logf("%d requests", len(requests))
		})
	}
}

func TestAPresetSaysWhatItsLibraryObjectsTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := func(off int64) string { return fmt.Sprint(time.Now().Unix() + off) }
		stripe, github, shopify, svix, standard := vendors["stripe"], vendors["github"], vendors["shopify"], vendors["svix"], vendors["standard-webhooks"]
		now := at(0)
		for _, c := range []struct {
			preset  string
			headers headerMap
			want    string
		}{
			{"stripe", stripe.fill(now, fmt.Sprintf("v1=%X", stripe.sum(now))), "the signature is right, but Stripe's library wants it in lower-case hex"},
			{"stripe", stripe.fill(now, "v1=00, "+stripe.sign(now)), `splits the header only at ","`},
			{"stripe", stripe.fill(now, stripe.sign(at(1))), "no signature matches the secret"},
			{"stripe", stripe.fill(at(-301), stripe.sign(at(-301))), "301 s old, and Stripe's library allows 300"},
			{"github", github.fill("", github.sign("")+" sha256=00"), "wants one signature"},
			{"github", github.fill("", github.encode(github.sum(""))), `wants "sha256=" just before it`},
			{"shopify", shopify.fill("", strings.TrimRight(shopify.sign(""), "=")), "base64 with padding"},
			{"shopify", shopify.fill("", hex.EncodeToString(shopify.sum(""))), "base64 with padding"},
			{"standard-webhooks", standard.fill(now, "v1,AAAA,"+standard.sign(now)), `splits the header only at " "`},
			{"svix", svix.fill(at(301), svix.sign(at(301))), "301 s ahead"},
			{"svix", headerMap{"svix-timestamp": now, "svix-signature": svix.sign(now)}, "no svix-id header"},
		} {
			if err := (Signature{Preset: c.preset}).Verify(testSecret, c.headers.http(), "", []byte(testBody)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s, %q: got %v, want %q", c.preset, c.headers, err, c.want)
			}
		}
	})
}

func TestASpelledOutSchemeStaysLenient(t *testing.T) {
	h := headerMap{"Stripe-Signature": fmt.Sprintf("t=7; v1=00, v1=%X", vendors["stripe"].sum("7"))}
	if err := presets["stripe"].Verify(testSecret, h.http(), "", []byte(testBody)); err != nil {
		t.Error(err)
	}
}
