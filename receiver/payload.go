package receiver

import (
	"bytes"
	"cmp"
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

// payloadIn is what a text has at payload_path, or all of it without one. It is empty if there is nothing.
func (d Delivery) payloadIn(text []byte) (payload string, at gjson.Result) {
	if d.PayloadPath == "" {
		return view(text), at
	}
	at = gjson.Get(view(text), d.PayloadPath)
	return cmp.Or(at.Str, at.Raw), at
}

func payloadFlaw(payload string, published []byte) Flaw {
	switch {
	case payload == "":
		return Missing
	case !sameJSON(unview(payload), published):
		return Wrong
	}
	return ""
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
