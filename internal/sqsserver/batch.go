package sqsserver

import (
	"slices"

	"github.com/hookforge/hookforge/service/queue"
)

// entry is the part of a batch's entry that names it.
type entry struct {
	ID string `json:"Id"`
}

func (e entry) entryID() string { return e.ID }

type batchRequest[Entry interface{ entryID() string }] struct {
	addressed
	Entries []Entry
}

func (b *batchRequest[Entry]) check() *Error {
	if len(b.Entries) == 0 {
		return emptyBatch("A batch needs at least one entry.")
	}
	if len(b.Entries) > queue.MaxBatch {
		return tooManyEntries("A batch holds at most %d entries, not %d.", queue.MaxBatch, len(b.Entries))
	}
	var ids [queue.MaxBatch]string
	for i := range b.Entries {
		ids[i] = b.Entries[i].entryID()
		if !isName(ids[i]) {
			return invalidEntryID("An entry's Id is 1 to 80 letters, digits, hyphens and underscores.")
		}
		if slices.Contains(ids[:i], ids[i]) {
			return repeatedEntryID("Two entries have the Id %s.", ids[i])
		}
	}
	return nil
}

// BatchAnswer is the answer to a batch call. Both lists are always present.
type BatchAnswer[Result any] struct {
	Successful []Result
	Failed     []FailedEntry
}

func newBatchAnswer[Result any](entries int) *BatchAnswer[Result] {
	return &BatchAnswer[Result]{make([]Result, 0, entries), []FailedEntry{}}
}

func (a *BatchAnswer[Result]) add(id string, result Result, refusal *Error) {
	if refusal != nil {
		a.Failed = append(a.Failed, refusal.Entry(id))
	} else {
		a.Successful = append(a.Successful, result)
	}
}
