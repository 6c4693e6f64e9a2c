package receiver

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/history"
)

// compressions has the Content-Encoding of each way to compress.
var compressions = map[string]string{"gzip": "GZIP", "zlib": "deflate", "raw": "deflate", "zstd": "zstd"}

func compress(way string, plain []byte) []byte {
	var wire bytes.Buffer
	var writer io.WriteCloser
	switch way {
	case "gzip":
		writer, _ = gzip.NewWriterLevel(&wire, flate.BestSpeed)
	case "zlib":
		writer, _ = zlib.NewWriterLevel(&wire, flate.BestSpeed)
	case "raw":
		writer, _ = flate.NewWriter(&wire, flate.BestSpeed)
	case "zstd":
		writer, _ = zstd.NewWriter(&wire, zstd.WithEncoderConcurrency(1))
	}
	_, _ = writer.Write(plain)
	writer.Close()
	return wire.Bytes()
}

// postWith signs one text and sends another. It takes headers as names and values in turn, and an empty value removes one.
func (w *wire) postWith(signed, sent []byte, headers ...string) *wire {
	request := signedRequest(w.t, w.url, signed)
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(sent)), int64(len(sent))
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	if err := request.Write(w); err != nil {
		w.t.Fatal(err)
	}
	return w
}

func TestCompressedBodies(t *testing.T) {
	r := startRig(t, nil, "[]")
	h, handler := startHandler(t, Options{Secret: testSecret, Signature: &Signature{Preset: "hookforge"}})
	large := fmt.Appendf(nil, `{"pad":"%s","data":%s}`, strings.Repeat("y", 2<<20), testPayload(nil, 0))
	for way, encoding := range compressions {
		plain := testPayload(nil, 0)
		sent := compress(way, plain)
		for signed, flaw := range map[string]Flaw{string(sent): "", string(plain): "", "other": Wrong} {
			dial(t, r.URL(0)).postWith([]byte(signed), sent, "Content-Encoding", encoding).want(200)
			r.want(sound(history.Attempt{Status: 200, Signature: flaw}))
			dial(t, handler).postWith([]byte(signed), sent, "Content-Encoding", encoding).want(200)
			if all := h.Attempts(); all[len(all)-1].Flaw != flaw || all[len(all)-1].Body != string(plain) {
				t.Errorf("%s: the handler has %+v", way, all[len(all)-1])
			}
		}
		dial(t, r.URL(0)).postWith(large, compress(way, large), "Content-Encoding", encoding).want(200)
		r.want(sound(history.Attempt{Status: 200}))
	}
}

func TestABodyThatExpandsTooFarTakesNoMemory(t *testing.T) {
	r := startRig(t, nil, "[]")
	_, handler := startHandler(t, Options{})
	plain := testPayload(make([]byte, MaxBodySize), 0)
	for way, url := range map[string]string{"gzip": handler, "zstd": r.URL(0)} {
		sent := compress(way, plain)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		dial(t, url).postWith(sent, sent, "Content-Encoding", way).want(413)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > MaxBodySize/2 {
			t.Errorf("%s took %d bytes", way, used)
		}
	}
	r.wantNoMore()
}

func TestABodyThatCannotBeDecompressed(t *testing.T) {
	r := startRig(t, nil, "[]")
	w, plain := dial(t, r.URL(0)), testPayload(nil, 0)
	w.postWith(plain, plain, "Content-Encoding", "gzip").want(200)
	if a := r.want(sound(history.Attempt{Status: 200, Payload: Wrong})); !strings.Contains(a.Shown.Difference, `Content-Encoding, "gzip"`) {
		t.Errorf("got %+v", a.Shown)
	}
	w.postWith(plain, compress("gzip", plain)[:15], "Content-Encoding", "gzip").want(400)
	dial(t, r.CanaryURL()).postWith([]byte("\x1b\x03"), []byte("\x1b\x03"), "Content-Encoding", "br").want(400)
	<-r.CanaryArrived()
	if got := r.CanaryProblem(); !strings.Contains(got, `"br": the receiver knows gzip, deflate and zstd`) {
		t.Errorf("got %q", got)
	}
	r.wantNoMore()
}

func TestForms(t *testing.T) {
	const formType = "application/x-www-form-urlencoded; charset=utf-8"
	payload := string(testPayload(nil, 0))
	form := url.Values{"id": {"a b&c"}, "payload": {payload}}.Encode()
	for _, c := range []struct {
		body     string
		delivery Delivery
	}{
		{form, Delivery{IDPath: "id"}},
		{form, Delivery{IDPath: "id", PayloadPath: "payload"}},
		{"e=" + url.QueryEscape(`{"id":"a b&c","data":`+payload+`}`), Delivery{IDPath: "e.@fromstr.id", PayloadPath: "e.@fromstr.data"}},
		{"e=" + url.QueryEscape(`[{"id":"a b&c","data":`+payload+`}]`), Delivery{IDPath: "id", PayloadPath: "data"}},
		{`{"id":"a b&c","data":` + payload + `}`, Delivery{IDPath: "id"}}, // only called a form
	} {
		c.delivery.Signature = &Signature{Preset: "hookforge"}
		r := startRig(t, func(config *Config) { config.Delivery = c.delivery }, "[]")
		body := []byte(c.body)
		dial(t, r.URL(0)).postWith(body, compress("gzip", body), "Content-Type", formType, "Content-Encoding", "gzip").want(200)
		r.want(history.Attempt{Status: 200, ID: "a b&c", Signed: testUnix})
	}
	h := newHandler(t, Options{IDPath: "id"})
	if call(h, "POST", "/", form, "Content-Type", formType); h.Attempts()[0].ID != "a b&c" || h.Attempts()[0].Body != form {
		t.Errorf("got %+v", h.Attempts())
	}
}

func TestOnRequestGetsCopiesBeforeTheAnswer(t *testing.T) {
	requests := make(chan Request, 4)
	r := startRig(t, func(c *Config) { c.OnRequest = func(request Request) { requests <- request } }, "[]", "[{fault: timeout}]")
	plain := batchOf("[%s,%s,%s]", 4, history.Canary, 2)
	sent := compress("gzip", plain)
	w := dial(t, r.URL(0)+"?a=b").postWith(plain, sent, "Content-Encoding", "gzip")
	w.want(200)
	w.post(bytes.Repeat([]byte("{"), len(sent))).want(200) // a stray, which takes the connection's buffers
	dial(t, r.URL(1)).send(1)
	got := <-requests
	want := Request{
		Events: []int{4, 2, history.Canary}, Arrived: (<-r.attempts).Arrived, Method: http.MethodPost, Target: "/" + testRun + "/hook/0?a=b",
		Header: got.Header, Wire: sent, Body: plain, JSON: plain,
	}
	if diff := cmp.Diff(want, got); diff != "" || got.Header.Get("X-Id") != "e1" {
		t.Error(diff, got.Header)
	}
	if held := <-requests; held.Endpoint != 1 {
		t.Errorf("got %+v", held)
	}
}

func FuzzDecompress(f *testing.F) {
	for way := range compressions {
		f.Add(compress(way, []byte(testBody)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for way, encoding := range compressions {
			encoding = strings.ToLower(encoding)
			if plain, _ := decompress(encoding, data); len(plain) > MaxBodySize {
				t.Errorf("%s gave %d bytes", way, len(plain))
			}
			if plain, err := decompress(encoding, compress(way, data)); err != nil || !bytes.Equal(plain, data) {
				t.Errorf("%s gave %q, %v", way, plain, err)
			}
		}
	})
}

func FuzzForm(f *testing.F) {
	f.Add("a=1&a=%zz&&b;c=%22+\x00\"\\")
	f.Fuzz(func(t *testing.T, text string) {
		if object := formAsJSON(text); !json.Valid(object) {
			t.Errorf("got %s", object)
		}
		if got := gjson.GetBytes(formAsJSON("f="+url.QueryEscape(text)), "f").Str; got != text && utf8.ValidString(text) {
			t.Errorf("got %q", got)
		}
	})
}
