package history

import (
	"strconv"
	"unicode/utf8"
)

// EditText passes a record's free text through edit: all that may quote an input
// or the sender. What the checks go by, such as IDs, names and outcomes, is left alone.
func (r Record) EditText(edit func(string) string) {
	change := func(text *string) {
		if *text != "" {
			*text = edit(*text)
		}
	}
	switch {
	case r.Header != nil:
		change(&r.Header.Description)
		change(&r.Header.Rerun)
		for name, value := range r.Header.Labels {
			r.Header.Labels[name] = edit(value)
		}
	case r.Publish != nil:
		change(&r.Publish.Error)
	case r.Attempt != nil && r.Attempt.Shown != nil:
		shown := r.Attempt.Shown
		change(&shown.Target)
		change(&shown.Difference)
		for i := range shown.Headers {
			change(&shown.Headers[i])
		}
	case r.Hurry != nil:
		change(&r.Hurry.Error)
	case r.Chaos != nil:
		change(&r.Chaos.Error)
		if r.Chaos.Subject == Command {
			change(&r.Chaos.Action)
		}
	case r.Status != nil:
		change(&r.Status.Value)
	case r.Note != nil:
		change(&r.Note.Text)
	case r.End != nil:
		change(&r.End.Reason)
	}
}

// MendIDs quotes an ID that is not UTF-8. JSON would replace its odd bytes, and so could make two IDs one.
func (r Record) MendIDs() {
	var id *string
	switch {
	case r.Publish != nil:
		id = &r.Publish.ID
	case r.Attempt != nil:
		id = &r.Attempt.ID
	case r.DeadLetter != nil:
		id = &r.DeadLetter.EventID
	}
	if id != nil && !utf8.ValidString(*id) {
		*id = strconv.Quote(*id)
	}
}
