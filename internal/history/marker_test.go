package history

import (
	"encoding/json"
	"testing"
)

func TestFindMarker(t *testing.T) {
	const none = -2
	for body, want := range map[string]int{
		`{"hookforge":"ab12-7"}`:                                      7,
		`{"data":{"n":1,"hookforge":"ab12-70"},"id":"x"}`:             70,
		"{\r\n\t\"hookforge\" :\r\n\t\"ab12-0\"\r\n}":                 0,
		`{"payload":"{\"hookforge\":\"ab12-7\"}"}`:                    7,
		`{"a":"{\"b\":\"{\\\"hookforge\\\":\\\"ab12-7\\\"}\"}"}`:      7,
		`{"payload":"{\n  \"hookforge\":\n\t\"ab12-7\"\n}"}`:          7,
		`{"payload":"{\u0022hookforge\u0022:\u0022ab12-7\u0022}"}`:    7,
		`{"topic":"ab12-3","url":"/ab12-4","hookforge":"ab12-5"}`:     5,
		`{"hookforge":"other-1","data":{"hookforge":"ab12-2"}}`:       2,
		`{"hookforge":"ab12-canary"}`:                                 Canary,
		`{"hookforge":"other-1"}`:                                     none,
		`{"hookforge":"xab12-1"}`:                                     none,
		`{"hookforge":"ab123-1"}`:                                     none,
		`{"hookforge":"ab12-"}`:                                       none,
		`{"hookforge":"ab12--1"}`:                                     none,
		`{"hookforge":"ab12-99999999999999999999999"}`:                none,
		`{"tenant":"hookforge","topic":"ab12-1"}`:                     none,
		`{"tenant":"hookforgeab12-1"}`:                                none,
		`{"type":"ping","note":"hookforge ab12-1 was registered ok"}`: none,
		``: none,
	} {
		event, ok := FindMarker([]byte(body), "ab12")
		if ok != (want != none) || ok && event != want {
			t.Errorf("%s: found %d, %v; want %d", body, event, ok, want)
		}
	}
}

func FuzzFindMarker(f *testing.F) {
	f.Add([]byte(`{"hookforge":"ab12-7"}`), "ab12", uint32(3))
	f.Add([]byte(`hookforge\\":"-`), "", uint32(0))
	f.Fuzz(func(t *testing.T, body []byte, run string, event uint32) {
		if found, ok := FindMarker(body, run); ok && found < Canary {
			t.Fatalf("found event %d", found)
		}
		// Whatever follows it, and however often it is quoted, a marker is found.
		wrapped := append([]byte(`{"hookforge":"`), append(AppendMarker(nil, "ab12", int(event)), '"')...)
		wrapped = append(wrapped, body...)
		for range 3 {
			if found, ok := FindMarker(wrapped, "ab12"); !ok || found != int(event) {
				t.Fatalf("%s: found %d, %v", wrapped, found, ok)
			}
			wrapped, _ = json.Marshal(string(wrapped))
		}
	})
}
