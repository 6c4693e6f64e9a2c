package receiver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

var jsonPairs = []struct {
	a, b string
	same bool
}{
	{`{"a":1,"b":[true,null]}`, " {\r\n\t\"b\" : [ true , null ] , \"a\" : 1 } ", true},
	{`[1,1,1,100,0,0.5,-12]`, `[1.0,1e0,10E-1,1e+2,-0.0,5e-1,-1.20e1]`, true},
	{`{"é":"<😀/>\n"}`, `{"\u00E9":"\u003c\ud83d\ude00\/\u003e\u000a"}`, true},
	{`["a long string with \" and \\ in it"]`, `["a long string with \u0022 and \u005c in it"]`, true},
	{`["\ud800x"]`, `[ "\uD800x" ]`, true},
	{`["\ud800"]`, `["\ufffd"]`, false},
	{`[9007199254740993]`, `[9007199254740992]`, false},
	{`[12345678901234567890]`, `[1.2345678901234567e19]`, false},
	{`[0.1]`, `[0.10000000000000001]`, false},
	{`[1]`, `[-1]`, false},
	{`[1]`, `[10]`, false},
	{`[1]`, `["1"]`, false},
	{`[1,2]`, `[2,1]`, false},
	{`[[1],2]`, `[1,[2]]`, false},
	{`[[]]`, `[]`, false},
	{`[]`, `{}`, false},
	{`[null]`, `[false]`, false},
	{`[0]`, `[""]`, false},
	{`{"a":1,"b":2}`, `{"a":2,"b":1}`, false},
	{`{"a":"b"}`, `{"b":"a"}`, false},
	{`{"a":1,"b":null}`, `{"a":1}`, false},
	{`{"a":1}`, `{"a":1,"a":1}`, false},
	{`{"a":{"b":1},"c":{"d":2}}`, `{"a":{"d":2},"c":{"b":1}}`, false},
	{`{"a":"é"}`, "{\"a\":\"e\u0301\"}", false},
	{`{"a":1}`, `{"a":1`, false},
	{`{"a":1}`, `{"a":1,}`, false},
	{`{"a":1}`, `{"a":01}`, false},
	{`{"a":1}`, `{"a":1}{}`, false},
	{`{"a":1}`, "{\"a\":1}\x00", false},
	{`{"a":"\n"}`, "{\"a\":\"\n\"}", false},
	{`{"a":1}`, `"{\"a\":1}"`, false},
}

func TestSameJSON(t *testing.T) {
	for _, c := range jsonPairs {
		if got := sameJSON([]byte(c.a), []byte(c.b)); got != c.same {
			t.Errorf("%s and %s: got %v", c.a, c.b, got)
		}
	}
	if sameJSON(bytes.Repeat([]byte("["), 10<<20), []byte("[]")) {
		t.Error("endless nesting passed")
	}
}

func flawOf(path string, body, published []byte) Flaw {
	_, flaw := (&contents{Delivery: Delivery{PayloadPath: path}, text: body}).find(0, published)
	return flaw
}

func TestPayloadInAnEnvelope(t *testing.T) {
	for body, want := range map[string]Flaw{
		`{"id":7,"event":{"data":{"a":1,"b":"<"}}}`:         "",
		`{"event":{"data":{"b":"\u003c", "a":1.0}},"id":7}`: "",
		`{"event":{"data":"{\"b\":\"<\",\"a\":1}"}}`:        "",
		`{"event":{"data":"{\"a\":1}"}}`:                    Wrong,
		`{"event":{"data":{"a":2,"b":"<"}}}`:                Wrong,
		`{"event":{"data":null}}`:                           Wrong,
		`{"event":{"data":""}}`:                             Wrong,
		`{"event":{"data":{"a":1,"b":"<"}}`:                 Wrong,
		`{"a":1,"b":"<"}`:                                   Missing,
	} {
		if got := flawOf("event.data", []byte(body), []byte(`{"a":1,"b":"<"}`)); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

// reencode sorts the keys, indents and escapes anew, and keeps the numbers.
func reencode(t testing.TB, text []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func FuzzFingerprint(f *testing.F) {
	for _, c := range jsonPairs {
		f.Add([]byte(c.a))
		f.Add([]byte(c.b))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, valid := fingerprint(text); valid != json.Valid(text) {
			t.Fatalf("valid is %v, which encoding/json disputes", valid)
		} else if !valid || !utf8.Valid(text) || len(text) > 2000 {
			return
		}
		again := reencode(t, text)
		// encoding/json drops repeated keys and replaces half surrogate pairs, and both are changes.
		lossless := tokens(text) == tokens(again) && !bytes.ContainsRune(again, utf8.RuneError)
		if same := sameJSON(text, again); lossless && !same || tokens(text) != tokens(again) && same {
			t.Fatalf("%s and %s: got %v", text, again, same)
		}
	})
}

func tokens(text []byte) (n int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for decoder.UseNumber(); ; n++ {
		if _, err := decoder.Token(); err != nil {
			return n
		}
	}
}

// richJSON looks like a real event: many short members, URLs and numbers.
func richJSON(size int) []byte {
	var items []string
	for i := 0; len(items)*190 < size; i++ {
		items = append(items, fmt.Sprintf(`{"sku":%d,"url":"https://shop.example/catalogue/items/%d?tab=a&b","price":%d.50,"gift":false,`+
			`"note":null,"seller":{"name":"shop-%d","tags":["new","sale"],"since":"2020-01-02T03:04:05Z"}}`, 1000+i, i, i, i))
	}
	return []byte(`{"items":[` + strings.Join(items, ",") + `]}`)
}

func BenchmarkReencodedPayload30KB(b *testing.B) {
	published := richJSON(30 << 10)
	var body bytes.Buffer
	if err := json.Compact(&body, reencode(b, published)); err != nil {
		b.Fatal(err)
	}
	for path, body := range map[string][]byte{"": body.Bytes(), "data": fmt.Appendf(nil, `{"id":1,"data":%s}`, body.Bytes())} {
		b.Run("path="+path, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if flaw := flawOf(path, body, published); flaw != "" {
					b.Fatal(flaw)
				}
			}
		})
	}
}
