package history

import "github.com/tidwall/gjson"

// SenderIDs reads the sender's ID for each of some events. The ledger keeps
// only hashes of them, to stay small.
func SenderIDs(path string, events []int) (map[int]string, error) {
	ids := make(map[int]string, len(events))
	for _, event := range events {
		ids[event] = ""
	}
	err := readLines(path, func(line []byte) error {
		event := gjson.GetBytes(line, "*.event")
		if known, wanted := ids[int(event.Int())]; event.Exists() && wanted && known == "" {
			ids[int(event.Int())] = gjson.GetBytes(line, "*.id").Str
		}
		return nil
	})
	return ids, err
}

// FindEvent returns the event that the sender knows by id.
func FindEvent(path, id string) (event int, found bool, err error) {
	err = readLines(path, func(line []byte) error {
		if !found && id != "" && gjson.GetBytes(line, "*.id").Str == id {
			event, found = int(gjson.GetBytes(line, "*.event").Int()), true
		}
		return nil
	})
	return event, found, err
}
