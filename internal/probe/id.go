package probe

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/history"
)

// place is where an ID may be: id_header and a name, or id_path and a path.
type place struct{ key, name string }

var (
	// A time or a digest can also stay across retries and differ between events, so the name counts too.
	idName      = regexp.MustCompile(`(?i:(^|[-_.])(id|uu?id|guid|key|delivery))$|[a-z](Id|ID)$`)
	eventIDName = regexp.MustCompile(`(?i)event|webhook|message|idempotency`)
	plainYAML   = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
)

// values is all that a request says next to one of its events.
func (r request) values(e event) map[place]string {
	values := map[place]string{}
	for name := range r.Header {
		values[place{"id_header", name}] = r.Header.Get(name)
	}
	var walk func(path string, value gjson.Result)
	walk = func(path string, value gjson.Result) {
		switch {
		case value.Type == gjson.String, value.Type == gjson.Number:
			values[place{"id_path", strings.TrimPrefix(path, ".")}] = value.String()
		case value.IsObject() && !value.Get(history.MarkerKey).Exists(): // the payload's fields are not the sender's
			for key, member := range value.Map() {
				walk(path+"."+gjson.Escape(key), member)
			}
		}
	}
	holds := regexp.MustCompile(regexp.QuoteMeta(e.marker) + `\b`)
	gjson.ForEachLine(string(r.JSON), func(line gjson.Result) bool {
		if holds.MatchString(line.Raw) {
			walk("", itemOf(line, line, holds))
		}
		return true
	})
	return values
}

// itemOf is the nearest array element around a marker, or else the item that it was given.
func itemOf(item, within gjson.Result, marker *regexp.Regexp) gjson.Result {
	if within.Type != gjson.JSON {
		return item
	}
	within.ForEach(func(_, member gjson.Result) bool {
		if !marker.MatchString(member.Raw) {
			return true
		}
		if within.IsArray() {
			item = member
		}
		item = itemOf(item, member, marker)
		return false
	})
	return item
}

// candidate is what one place held over all requests.
type candidate struct {
	place
	sightings, published int               // published counts first attempts that had the publish's ID
	byEvent, byValue     map[string]string // each gives the other
	changes, shared      bool
}

func (c *candidate) see(e event, value string) {
	c.sightings++
	if owner, taken := c.byValue[value]; taken && owner != e.marker {
		c.shared = true
	}
	c.byValue[value] = e.marker
	if first, isRetry := c.byEvent[e.marker]; isRetry {
		c.changes = c.changes || first != value
		return
	}
	c.byEvent[e.marker] = value
	if value == e.published {
		c.published++
	}
}

func (c *candidate) isPublished() bool { return c.published == len(c.byEvent) }

// rank is 0 for what is no ID.
func (c *candidate) rank() (rank int) {
	if c.shared || len(c.byEvent) < 2 || !c.isPublished() && !idName.MatchString(c.name) {
		return 0
	}
	for _, merit := range []bool{c.isPublished(), !c.changes, eventIDName.MatchString(c.name), true} { // the weightiest first
		rank *= 2
		if merit {
			rank++
		}
	}
	return rank
}

// id also returns the id_path that the completed profile will have, if any.
func (f *findings) id(s *seen) (found finding, path string) {
	candidates, sightings := map[string]*candidate{}, 0
	for _, r := range s.requests {
		for _, e := range r.events {
			sightings++
			for at, value := range r.values(e) {
				if candidates[at.key+at.name] == nil {
					candidates[at.key+at.name] = &candidate{place: at, byEvent: map[string]string{}, byValue: map[string]string{}}
				}
				candidates[at.key+at.name].see(e, value)
			}
		}
	}
	best, own := &candidate{}, s.own.Delivery
	for _, name := range slices.Sorted(maps.Keys(candidates)) { // headers first
		if c := candidates[name]; c.sightings == sightings && c.rank() > best.rank() {
			best = c
		}
	}
	found = finding{key: best.key, value: best.name, note: "differs between events, and stays across retries"}
	if !plainYAML.MatchString(best.name) {
		found.value = strconv.Quote(best.name)
	}
	switch {
	case best.rank() == 0:
		found = unknown("id_header", "no header or field looks like an ID and differs between events")
	case best.changes:
		f.warn("the ID in %s changes on a retry, so a receiver cannot tell a repeat from a new event", found.value)
		found.note = "see the warning"
		if !best.isPublished() && !eventIDName.MatchString(best.name) {
			found = unknown("id_header", found.value+" may name the request, and not the event")
		}
	case sightings == len(best.byEvent):
		found.note = "differs between events; no retry was seen"
	}
	if !own.HasID() {
		if found.key == "id_path" {
			path = best.name
		}
		return found, path
	}
	// The profile's own choice stands, and must not get a second key beside it.
	found = finding{key: "id_header", note: "it is missing from some attempts, changes, or is shared by events", differs: !ownIDHolds(s)}
	if own.IDPath != "" {
		found.key = "id_path"
	}
	return found, own.IDPath
}

// ownIDHolds goes by the IDs that the receiver read where the profile says.
func ownIDHolds(s *seen) bool {
	for _, deliveries := range s.groups {
		taken := map[string]bool{}
		for _, d := range deliveries {
			for i, a := range d.Attempts {
				if a.ID == "" || a.ID != d.Attempts[0].ID || i == 0 && taken[a.ID] {
					return false
				}
				taken[a.ID] = true
			}
		}
	}
	return true
}
