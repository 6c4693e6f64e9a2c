package receiver

import (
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

// item is what a body of several events holds for one of them.
type item struct{ id, payload string }

// maxBatchDepth bounds the work on a hostile body, since each level reads its part again.
const maxBatchDepth = 16

// toFirstItem is the start of a path that was written for a batch of one, as in events.0.id.
var toFirstItem = regexp.MustCompile(`^(.*\.)?0\.`)

// items finds, by event, the first object that holds its marker, and the ID in the nearest
// array element or line around that. Broken JSON holds none. The payloads share the body's bytes.
func (d Delivery) items(body []byte, run string) map[int]item {
	items, inItem := map[int]item{}, Delivery{IDPath: toFirstItem.ReplaceAllString(d.IDPath, "")}
	var search func(value gjson.Result, id string, isItem bool, depth int)
	search = func(value gjson.Result, id string, isItem bool, depth int) {
		if depth > maxBatchDepth || !strings.Contains(value.Raw, history.MarkerKey) {
			return
		}
		if isItem {
			id = inItem.eventID(nil, unview(value.Raw))
		}
		if value.Type == gjson.String { // JSON that was encoded as a string
			if _, valid := fingerprint(unview(value.Str)); valid {
				search(gjson.Parse(value.Str), id, false, depth+1)
			}
			return
		}
		claimed := false // an object is the payload of one event at most
		value.ForEach(func(key, member gjson.Result) bool {
			if key.Str != history.MarkerKey || member.Type != gjson.String || claimed {
				search(member, id, value.IsArray(), depth+1)
			} else if event, ours := history.FindMarker([]byte(key.Raw+":"+member.Raw), run); ours {
				claimed = true
				if items[event].payload == "" {
					items[event] = item{id, value.Raw}
				}
			}
			return true
		})
	}
	gjson.ForEachLine(view(body), func(line gjson.Result) bool {
		if _, valid := fingerprint(unview(line.Raw)); valid {
			search(line, "", true, 0)
		}
		return true
	})
	return items
}
