package receiver

import (
	"bytes"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// MaxIDLength is how much of an event's ID is kept.
const MaxIDLength = 1024

func (d Delivery) eventID(h headers, body []byte) string {
	var id string
	switch {
	case d.IDHeader != "":
		id = view(h.get(d.IDHeader))
	case d.IDPath != "":
		id = gjson.Get(view(body), d.IDPath).String()
	}
	return strings.Clone(id[:min(len(id), MaxIDLength)])
}

// payloadFlaw compares what a request carries with what was published.
func (d Delivery) payloadFlaw(body, published []byte) Flaw {
	if d.PayloadPath == "" {
		return flawUnless(sameJSON(body, published))
	}
	found := gjson.Get(view(body), d.PayloadPath)
	if !found.Exists() {
		return Missing
	}
	payload := found.Raw
	if found.Type == gjson.String {
		payload = found.Str
	}
	return flawUnless(validEnvelope(body, found) && sameJSON(unview(payload), published))
}

// validEnvelope makes up for gjson, which also finds values in broken JSON.
func validEnvelope(body []byte, payload gjson.Result) bool {
	if payload.Index > 0 && payload.Index < len(body) && payload.IsObject() && strings.HasPrefix(view(body[payload.Index:]), payload.Raw) {
		// The payload is most of the body, and its comparison validates it.
		body = slices.Concat(body[:payload.Index], []byte("{}"), body[payload.Index+len(payload.Raw):])
	}
	_, valid := fingerprint(body)
	return valid
}

func flawUnless(intact bool) Flaw {
	if intact {
		return ""
	}
	return Wrong
}

func sameJSON(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	printA, validA := fingerprint(a)
	printB, validB := fingerprint(b)
	return validA && validB && printA == printB
}

// view saves copying a payload. The string must not outlive the bytes.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// unview is the reverse. The bytes must not be changed.
func unview(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
