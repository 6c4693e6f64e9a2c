package history

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// errFound ends a look-up early.
var errFound = errors.New("found")

// EachStatus passes on the event of each Status record.
func EachStatus(path string, use func(event int)) error {
	return readLines(path, func(line []byte) error {
		if bytes.HasPrefix(line, []byte(`{"status":`)) {
			use(int(gjson.GetBytes(line, "status.event").Int()))
		}
		return nil
	})
}

// FindEvent returns the event that has a name: its marker, the sender's ID for it, or its number.
func FindEvent(path, name string) (event int, err error) {
	var header *Header
	found := false
	err = Read(path, func(r Record) error {
		header = cmp.Or(header, r.Header)
		if number, id := r.senderID(); id != "" && id == name {
			event, found = number, true
			return errFound
		}
		return nil
	})
	// A sender's IDs may be numbers too, and they come first.
	if found {
		return event, nil
	} else if err != nil {
		return 0, err
	}
	if event, err = strconv.Atoi(strings.TrimPrefix(name, header.Run+"-")); err != nil || event < 0 || event >= header.Planned {
		return 0, fmt.Errorf("this run has no event %q: give the sender's ID, or a marker from %s to %s",
			name, AppendMarker(nil, header.Run, 0), AppendMarker(nil, header.Run, max(header.Planned-1, 0)))
	}
	return event, nil
}

func (r Record) senderID() (event int, id string) {
	switch {
	case r.Publish != nil:
		return r.Publish.Event, r.Publish.ID
	case r.Attempt != nil:
		return r.Attempt.Event, r.Attempt.ID
	default:
		return 0, ""
	}
}
