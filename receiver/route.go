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
//	/RUN/moved/ENDPOINT/EVENT    a redirect's Location
//	/RUN/canary
type route struct {
	endpoint int
	followed bool
	event    int // if followed
}

func (r route) path(run string) string {
	switch {
	case r.endpoint == history.Canary:
		return "/" + run + "/canary"
	case r.followed:
		return fmt.Sprintf("/%s/moved/%d/%d", run, r.endpoint, r.event)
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
	if r.followed = kind == "moved"; r.followed && ok {
		r.event, _, ok = cutNumber(strings.TrimPrefix(rest, "/"))
	}
	return r, ok && r.endpoint < endpoints && (r.followed || kind == "hook")
}

func cutNumber(text string) (number int, rest string, ok bool) {
	rest = strings.TrimLeft(text, "0123456789")
	number, err := strconv.Atoi(text[:len(text)-len(rest)])
	return number, rest, err == nil
}
