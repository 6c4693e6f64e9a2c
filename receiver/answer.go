package receiver

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hookforge/hookforge/internal/yamlfile"
)

// wording is what a rule puts in its answer beside the status.
type wording struct {
	interim int
	headers [][2]string
	typed   bool // Content-Type is among them
	body    *string
}

// wording is nil if the rule has none of its own.
func (r Rule) wording() *wording {
	if r.Interim == 0 && len(r.Headers) == 0 && r.Body == nil {
		return nil
	}
	w := &wording{interim: r.Interim, body: r.Body}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		w.headers = append(w.headers, [2]string{name, strings.Trim(r.Headers[name], " \t")})
		w.typed = w.typed || strings.EqualFold(name, "Content-Type")
	}
	return w
}

var framingHeaders = []string{"Connection", "Content-Length", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

func (r Rule) validateWording() error {
	kind, answer := kindOf(r.Fault), r.answer()
	switch {
	case r.AsDate && r.RetryAfter == 0:
		return problem("as_date", "it says how retry_after is sent, and this rule has none")
	case answer.wording != nil && !kind.replies && kind.chunk == nil:
		return problem("fault", "%s sends no answer, so it takes no headers, body or interim", r.Fault)
	case r.Interim != 0 && (r.Interim/100 != 1 || r.Interim == http.StatusSwitchingProtocols):
		return problem("interim", "%d is not an interim status: use 100, or 102 to 199", r.Interim)
	case r.Body != nil && kind.chunk != nil:
		return problem("body", "%s sends a body of its own", r.Fault)
	case r.Body != nil && *r.Body != "" && answer.bodiless():
		return problem("body", "an answer with status %d has no body", answer.Status)
	}
	for _, header := range answer.words().headers {
		if err := answer.validateHeader(header[0], header[1]); err != nil {
			return yamlfile.At("headers", err)
		}
	}
	return nil
}

func (a Answer) validateHeader(name, value string) error {
	switch usual := http.CanonicalHeaderKey(name); {
	case !httpguts.ValidHeaderFieldName(name):
		return problem(name, "%q is not the name of a header", name)
	case !httpguts.ValidHeaderFieldValue(value):
		return problem(name, "a header's value cannot hold a line break or another control character")
	case slices.Contains(framingHeaders, usual):
		return problem(name, "%s says where an answer or its connection ends, so only the receiver sets it", usual)
	case usual == "Retry-After":
		return problem(name, "use retry_after, so that the wait is on record")
	case usual == "Location" && a.Fault == Redirect, usual == "Date" && a.Dated:
		return problem(name, "this answer has a %s of its own", usual)
	}
	return nil
}

func (a Answer) words() wording {
	if a.wording == nil {
		return wording{}
	}
	return *a.wording
}

func (a Answer) bodiless() bool {
	return a.Status == http.StatusNoContent || a.Status == http.StatusResetContent || a.Status == http.StatusNotModified
}

// body is by default not empty, so that a sender has to read it, and not JSON, so that it must not parse it.
func (a Answer) body() string {
	switch given := a.words().body; {
	case a.bodiless():
		return ""
	case given != nil:
		return *given
	}
	return cmp.Or(http.StatusText(a.Status), "Noted")
}

// eachHeader gives all but those that frame the answer.
func (a Answer) eachHeader(add func(name, value string)) {
	switch {
	case a.Dated:
		add("Date", time.Now().UTC().Format(http.TimeFormat))
		add("Retry-After", a.retryAt.UTC().Format(http.TimeFormat))
	case a.RetryAfter > 0:
		add("Retry-After", strconv.FormatInt(int64(a.RetryAfter/time.Second), 10))
	}
	if a.Fault == Redirect {
		add("Location", a.location)
	}
	switch {
	case a.words().typed:
	case TraitsOf(a.Fault).Endless:
		add("Content-Type", "application/octet-stream")
	case a.body() != "":
		add("Content-Type", "text/plain; charset=utf-8")
	}
	for _, header := range a.words().headers {
		add(header[0], header[1])
	}
}

// waitLeft is how long, from now, the answer asks the sender to stay away.
func (a Answer) waitLeft() time.Duration {
	if a.Dated {
		return max(time.Until(a.retryAt), 0)
	}
	return a.RetryAfter
}
