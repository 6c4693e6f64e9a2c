package receiver

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/history"
)

// findAttempts begins one for each distinct event in a body, and stops once there are too many.
func findAttempts(body []byte, run string) (attempts []history.Attempt, hasCanary bool) {
	seen := map[int]bool{}
	for event, rest, ok := history.CutMarker(body, run); ok && len(attempts) <= MaxEvents; event, rest, ok = history.CutMarker(rest, run) {
		if !seen[event] && event != history.Canary {
			attempts = append(attempts, history.Attempt{Event: event})
		}
		seen[event] = true
	}
	return attempts, seen[history.Canary]
}

// item is what a body holds for one event. The payload shares the body's bytes, and is empty if there is none.
type item struct{ id, payload string }

// contents finds each event's item in the JSON of one request.
type contents struct {
	Delivery
	run     string
	text    []byte
	id      string // of the request as a whole
	several bool
	items   map[int][]item // by event, once the text has been searched
}

// find returns an event's item, and how its payload compares with the published one. A body of
// one event is usually that event's item, and then needs no search. An envelope may repeat the
// marker in other objects, such as its labels, so the one that is intact counts, or else the largest.
func (c *contents) find(event int, published []byte) (found item, flaw Flaw) {
	flaw = Wrong
	if !c.several || c.IDHeader != "" {
		found.id = c.id
	}
	if !c.several {
		var at gjson.Result
		found.payload, at = c.payloadIn(c.text)
		if flaw = payloadFlaw(found.payload, published); flaw == "" && at.Exists() && !validEnvelope(c.text, at) {
			found.payload, flaw = view(c.text), Wrong
		}
		if flaw == "" && (found.id != "" || c.IDPath == "") {
			return found, flaw
		}
	}
	if c.items == nil {
		c.search()
	}
	if c.PayloadPath == "" {
		found.payload = "" // only an object with the marker can be it
	}
	whole, largest := found, -1
	for _, it := range c.items[event] {
		it.id = cmp.Or(it.id, whole.id)
		itsFlaw := payloadFlaw(it.payload, published)
		switch {
		case flaw == "" || itsFlaw == "":
			return it, ""
		case it.payload == "" && whole.payload != "":
		case len(it.payload) > largest:
			found, flaw, largest = it, itsFlaw, len(it.payload)
		}
	}
	return found, flaw
}

// These bound the work on a hostile body: each level reads its part again, and each copy is compared.
const (
	maxBatchDepth = 16
	maxCopies     = 16
)

// toFirstItem is the start of a path that was written for a batch of one, as in events.0.id.
var toFirstItem = regexp.MustCompile(`^(.*\.)?0(\.|$)`)

// search notes each object that holds a marker, with what the paths give in the nearest array element or line around it.
func (c *contents) search() {
	c.items = map[int][]item{}
	shortened := Delivery{IDPath: toFirstItem.ReplaceAllString(c.IDPath, ""), PayloadPath: toFirstItem.ReplaceAllString(c.PayloadPath, "")}
	var visit func(value gjson.Result, around *item, depth int) // around is nil if the value is an item itself
	visitText := func(text string, around *item, depth int) {
		lines := jsonValues(unview(text), c.several)
		if len(lines) > 1 {
			around = nil
		}
		for _, line := range lines {
			visit(gjson.Parse(line), around, depth)
		}
	}
	visit = func(value gjson.Result, around *item, depth int) {
		if depth > maxBatchDepth || !strings.Contains(value.Raw, history.MarkerKey) {
			return
		}
		if value.Type == gjson.String { // JSON that was encoded as a string
			visitText(value.Str, around, depth+1)
			return
		}
		if around == nil {
			written, short := c.read(value.Raw), shortened.read(value.Raw)
			around = &item{cmp.Or(written.id, short.id), cmp.Or(written.payload, short.payload)}
		}
		claimed := false // an object is the payload of one event at most
		value.ForEach(func(key, member gjson.Result) bool {
			if value.IsArray() {
				visit(member, nil, depth+1)
			} else if key.Str != history.MarkerKey || member.Type != gjson.String || claimed {
				visit(member, around, depth+1)
			} else if event, ours := history.FindMarker([]byte(key.Raw+":"+member.Raw), c.run); ours && len(c.items[event]) < maxCopies {
				if c.PayloadPath == "" {
					around.payload = value.Raw
				}
				c.items[event] = append(c.items[event], *around)
				claimed, around.payload = true, ""
			}
			return true
		})
	}
	visitText(view(c.text), &item{}, 0) // as one event's item, find has read the whole already
}

func (d Delivery) read(text string) (it item) {
	if d.IDPath != "" {
		it.id = d.eventID(nil, unview(text))
	}
	it.payload, _ = d.payloadIn(unview(text))
	return it
}

// jsonValues splits a text that is nothing but JSON values. Only a batch may have two on a line:
// for one event, that is a payload with something stuck to it.
func jsonValues(text []byte, batch bool) (values []string) {
	w := walker{text: text}
	for end := 0; w.next() != 0 && (end == 0 || batch || bytes.IndexByte(text[end:w.at], '\n') >= 0); end = w.at {
		start := w.at
		w.value(0)
		values = append(values, view(text[start:w.at]))
	}
	if w.broken || w.at < len(text) {
		return nil
	}
	return values
}
