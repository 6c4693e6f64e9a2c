package history

// SenderIDs reads the sender's ID for each of some events: the one that it
// answered the publish with, or else an attempt's. The ledger keeps only hashes
// of them, to stay small.
func SenderIDs(path string, events []int) (map[int]string, error) {
	ids := make(map[int]string, len(events))
	for _, event := range events {
		ids[event] = ""
	}
	err := Read(path, func(r Record) error {
		if event, id := r.senderID(); id != "" {
			if known, wanted := ids[event]; wanted && (known == "" || r.Publish != nil) {
				ids[event] = id
			}
		}
		return nil
	})
	return ids, err
}

// FindEvent returns the event that the sender knows by id.
func FindEvent(path, id string) (event int, found bool, err error) {
	err = Read(path, func(r Record) error {
		if number, its := r.senderID(); !found && id != "" && its == id {
			event, found = number, true
		}
		return nil
	})
	return event, found, err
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
