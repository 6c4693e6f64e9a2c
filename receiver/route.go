package receiver

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hookforge/hookforge/internal/history"
)

// route is what a request's path says. Paths hold the run, so that what a sender
// still owes an earlier run on the same port is never taken for this one's.
//
//	/RUN/hook/ENDPOINT
//	/RUN/new/ENDPOINT/MOVES      once it has been given another URL
//	/RUN/moved/ENDPOINT/EVENT    a redirect's Location
//	/RUN/canary
type route struct {
	endpoint int
	moves    int
	followed bool
	event    int // if followed
}

func (r route) path(run string) string {
	switch {
	case r.endpoint == history.Canary:
		return "/" + run + "/canary"
	case r.followed:
		return fmt.Sprintf("/%s/moved/%d/%d", run, r.endpoint, r.event)
	case r.moves > 0:
		return fmt.Sprintf("/%s/new/%d/%d", run, r.endpoint, r.moves)
	}
	return fmt.Sprintf("/%s/hook/%d", run, r.endpoint)
}

// parseRoute ignores whatever a sender puts before or after the path that it was given.
func parseRoute(target, run string, endpoints int) (r route, ok bool) {
	_, rest, found := strings.Cut(target, "/"+run+"/")
	if !found {
		return r, false
	}
	if strings.HasPrefix(rest, "canary") {
		return route{endpoint: history.Canary}, true
	}
	kind, rest, _ := strings.Cut(rest, "/")
	r.endpoint, rest, ok = cutNumber(rest)
	number, _, numbered := cutNumber(strings.TrimPrefix(rest, "/"))
	switch kind {
	case "hook":
	case "new":
		r.moves, ok = number, ok && numbered
	case "moved":
		r.followed, r.event, ok = true, number, ok && numbered
	default:
		ok = false
	}
	return r, ok && r.endpoint < endpoints
}

// hasQuery allows a sender to add parameters of its own, before or after those that it was given.
func hasQuery(target, query string) bool {
	_, sent, _ := strings.Cut(target, "?")
	return query == "" || strings.Contains("&"+sent+"&", "&"+query+"&")
}

func cutNumber(text string) (number int, rest string, ok bool) {
	rest = strings.TrimLeft(text, "0123456789")
	number, err := strconv.Atoi(text[:len(text)-len(rest)])
	return number, rest, err == nil
}
