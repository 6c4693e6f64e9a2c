package history

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

// errFound ends a look-up early.
var errFound = errors.New("found")

// SenderIDs reads the sender's ID for each of some events: the one that it
// answered the publish with, or else an attempt's. The ledger keeps only hashes
// of them, to stay small.
func SenderIDs(path string, events []int) (map[int]string, error) {
	ids, open := make(map[int]string, len(events)), make(map[int]bool, len(events))
	for _, event := range events {
		ids[event], open[event] = "", true
	}
	err := readLines(path, func(line []byte) error {
		if len(open) == 0 {
			return errFound
		}
		if event := gjson.GetBytes(line, "*.event"); !event.Exists() || !open[int(event.Int())] {
			return nil
		}
		r, err := parseRecord(line)
		switch event, id := r.senderID(); {
		case id != "" && r.Publish != nil:
			ids[event] = id
			delete(open, event)
		case id != "" && ids[event] == "":
			ids[event] = id
		}
		return err
	})
	return ids, unlessFound(err)
}

// FindEvent returns the event that the sender knows by id.
func FindEvent(path, id string) (event int, found bool, err error) {
	quoted, _ := json.Marshal(id) // a string always encodes
	err = readLines(path, func(line []byte) error {
		if id == "" || !bytes.Contains(line, quoted) {
			return nil
		}
		r, err := parseRecord(line)
		if number, its := r.senderID(); its == id {
			event, found = number, true
			return errFound
		}
		return err
	})
	return event, found, unlessFound(err)
}

func unlessFound(err error) error {
	if errors.Is(err, errFound) {
		return nil
	}
	return err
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
