package history

import (
	"bytes"
	"strconv"
)

// MarkerKey is the payload field whose value, "<run>-<event>", identifies an event.
const MarkerKey = "hookforge"

// Canary is the event number of the one event that proves the set-up. It is in no record.
const Canary = -1

const canaryWord = "canary"

// AppendMarker appends the marker's value for an event.
func AppendMarker(dst []byte, run string, event int) []byte {
	dst = append(append(dst, run...), '-')
	if event == Canary {
		return append(dst, canaryWord...)
	}
	return strconv.AppendInt(dst, int64(event), 10)
}

// FindMarker finds this run's marker anywhere in a body: inside an envelope,
// re-indented, or in JSON that was itself encoded as a string.
func FindMarker(body []byte, run string) (event int, ok bool) {
	for from := 0; ; {
		at := bytes.Index(body[from:], []byte(run))
		if at < 0 {
			return 0, false
		}
		before := bytes.TrimRight(body[:from+at], "\"\\: \t\r\n")
		from += at + len(run)
		value, dashed := bytes.CutPrefix(body[from:], []byte("-"))
		if !dashed || !bytes.HasSuffix(before, []byte(MarkerKey)) {
			continue
		}
		if bytes.HasPrefix(value, []byte(canaryWord)) {
			return Canary, true
		}
		digits := len(value) - len(bytes.TrimLeft(value, "0123456789"))
		if event, err := strconv.Atoi(string(value[:digits])); err == nil {
			return event, true
		}
	}
}
