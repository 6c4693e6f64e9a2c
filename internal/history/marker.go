package history

import (
	"bytes"
	"strconv"
)

// MarkerKey is the payload field whose value, "<run>-<event>", identifies an event.
const MarkerKey = "hookforge"

// Canary is the event number of the one event that proves the set-up. It is in no record.
// It is also the number of that event's endpoint.
const Canary = -1

// EndpointName is for sentences. The canary has an endpoint of its own, under its number.
func EndpointName(endpoint int) string {
	if endpoint == Canary {
		return "the canary's endpoint"
	}
	return "endpoint " + strconv.Itoa(endpoint)
}

const canaryWord = "canary"

// AppendMarker appends the marker's value for an event.
func AppendMarker(dst []byte, run string, event int) []byte {
	dst = append(append(dst, run...), '-')
	if event == Canary {
		return append(dst, canaryWord...)
	}
	return strconv.AppendInt(dst, int64(event), 10)
}

// FindMarker finds this run's first marker anywhere in a body: inside an envelope,
// re-indented, or in JSON that was itself encoded as a string.
func FindMarker(body []byte, run string) (event int, ok bool) {
	event, _, ok = CutMarker(body, run)
	return event, ok
}

// CutMarker is FindMarker, and also returns the rest of the body, in which to look for the next.
func CutMarker(body []byte, run string) (event int, rest []byte, ok bool) {
	for rest = body; ; {
		if _, rest, ok = bytes.Cut(rest, []byte(MarkerKey)); !ok {
			return 0, nil, false
		}
		colon := skipQuoting(rest)
		if len(colon) == 0 || colon[0] != ':' {
			continue
		}
		value, ours := bytes.CutPrefix(skipQuoting(colon[1:]), []byte(run))
		if value, dashed := bytes.CutPrefix(value, []byte("-")); ours && dashed {
			if bytes.HasPrefix(value, []byte(canaryWord)) {
				return Canary, rest, true
			}
			digits := len(value) - len(bytes.TrimLeft(value, "0123456789"))
			if event, err := strconv.Atoi(string(value[:digits])); err == nil {
				return event, rest, true
			}
		}
	}
}

// skipQuoting passes over quotes and white space, however often they have been escaped.
func skipQuoting(text []byte) []byte {
	for escaped := false; len(text) > 0; text = text[1:] {
		switch c := text[0]; {
		case escaped && bytes.HasPrefix(text, []byte("u0022")):
			text = text[len("u0022")-1:]
		case c == '\\' || c == '"' || c == ' ' || c == '\t' || c == '\r' || c == '\n':
		case !escaped || c != 'n' && c != 'r' && c != 't':
			return text
		}
		escaped = text[0] == '\\'
	}
	return text
}
