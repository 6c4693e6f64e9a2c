package probe

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// sortStatuses splits statuses by whether they were retried. It leaves out those that were followed, or watched too briefly.
func (s *seen) sortStatuses(statuses []int) (retried, final []int) {
	// Silence means something only beside a retry that came in half the time.
	var usual time.Duration
	for _, status := range slices.Concat(refusals, failures) {
		for _, d := range s.attempted(statusGroup(status)) {
			if len(d.Attempts) > 1 {
				usual = max(usual, d.wait(1))
			}
		}
	}
	for _, status := range statuses {
		for _, d := range s.attempted(statusGroup(status)) {
			switch {
			case len(d.Follows) > 0 || d.Attempts[0].Status != status:
			case len(d.Attempts) > 1 || d.claims(history.ClaimsWaiting):
				retried = append(retried, status)
			case d.closed() || usual > 0 && d.silence > 2*usual:
				final = append(final, status)
			}
		}
	}
	return retried, final
}

func inWords(statuses []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(statuses), "[]"), " ", ", ")
}

func mustBeRetried(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
}

func (f *findings) permanent(s *seen) finding {
	const key = "permanent"
	if repeated, _ := s.sortStatuses(successes); len(repeated) > 0 {
		f.warn("a success is retried: %s", inWords(repeated))
	}
	retried, final := s.sortStatuses(slices.Concat(redirects, refusals, failures))
	if dropped := slices.DeleteFunc(slices.Clone(final), func(status int) bool { return !mustBeRetried(status) }); len(dropped) > 0 {
		f.warn("a failure that may pass is not retried: %s", inWords(dropped))
	}
	final = slices.DeleteFunc(final, mustBeRetried)
	if slices.ContainsFunc(refusals, func(status int) bool {
		return !mustBeRetried(status) && !slices.Contains(retried, status) && !slices.Contains(final, status)
	}) {
		return unknown(key, "a status that is not retried looks like one that is retried later")
	}
	var sets []string
	for _, class := range [][]int{redirects, refusals} {
		var in, out []string
		for _, status := range class {
			if slices.Contains(final, status) {
				in = append(in, strconv.Itoa(status))
			} else {
				out = append(out, fmt.Sprintf(`"!%d"`, status))
			}
		}
		if len(in) > len(out) {
			in = append([]string{fmt.Sprintf("%dxx", class[0]/100)}, out...)
		}
		sets = append(sets, in...)
	}
	own := func(status int) bool { return slices.Contains(s.own.Promises.Permanent, status) }
	found := finding{key: key, note: "none: every failure is retried"}
	found.differs = slices.ContainsFunc(retried, own) || slices.ContainsFunc(final, func(status int) bool { return !own(status) })
	if len(sets) > 0 {
		found.value, found.note = "["+strings.Join(sets, ", ")+"]", fmt.Sprintf("from %d statuses", len(retried)+len(final))
		if final[0] < http.StatusBadRequest {
			found.note += ". Check that a redirect is recorded as a failure: from outside, a success looks the same"
		}
		if found.differs && len(s.own.Promises.Permanent) > 0 {
			found.note = "it does not retry " + found.value
		}
	}
	return found
}

func (f *findings) redirects(s *seen) finding {
	const key = "follows_redirects"
	var tried, followed, emptied []int
	for _, status := range redirects {
		for _, d := range s.attempted(statusGroup(status)) {
			tried = append(tried, status)
			if len(d.Follows) > 0 {
				followed = append(followed, status)
			}
			if slices.ContainsFunc(d.Follows, func(a *history.Attempt) bool { return a.Payload == history.Missing }) {
				emptied = append(emptied, status)
			}
		}
	}
	switch {
	case len(tried) < len(redirects):
		return unknown(key, "not every redirect was seen")
	case len(emptied) > 0:
		f.warn("a redirect is followed without the body, which loses the event: %s", inWords(emptied))
		return finding{key, "false", "it follows " + inWords(followed) + ": see the warning", s.own.Promises.NoRedirects}
	case len(followed) > 0:
		return finding{key, "true", "it follows " + inWords(followed) + ", with the body", s.own.Promises.NoRedirects}
	}
	return finding{key, "false", "it followed none", !s.own.Promises.NoRedirects}
}

func goneDisables(s *seen) finding {
	const key = "gone_disables"
	retried, final := s.sortStatuses([]int{http.StatusGone})
	answered := s.attempted(gone)
	if len(answered) == 0 || len(retried)+len(final) == 0 {
		return unknown(key, "a 410 may yet be retried")
	}
	later, sent := 0, 0
	for _, d := range s.groups[gone] {
		if d.Event.Sent > answered[0].Attempts[0].Ended+time.Second { // time to store it
			later, sent = later+1, sent+len(d.Attempts)
		}
	}
	switch {
	case len(retried) > 0 || sent > 0:
		return finding{key: key, note: "no: an endpoint gets more after a 410", differs: s.own.Promises.GoneDisables}
	case later == 0:
		return unknown(key, "the 410 came after the last event")
	}
	return finding{key, "true", "nothing followed a 410", !s.own.Promises.GoneDisables}
}

// order is promised only if events were kept waiting behind another's retry, more than once.
func order(s *seen) finding {
	held := 0
	for _, d := range s.attempted(ordered) {
		waited := false
		for _, next := range s.groups[ordered] {
			if next.Endpoint != d.Endpoint || next.Event.Sent <= d.Event.Answered || next.Taken == nil {
				continue
			}
			if d.Taken == nil || ledger.Before(next.Taken, d.Taken) {
				return finding{key: "order", note: "no: later events passed one that had failed", differs: s.own.Promises.Ordered}
			}
			waited = waited || len(d.Attempts) > 1 && next.Event.Answered+time.Second/4 < d.Taken.Arrived
		}
		if waited {
			held++
		}
	}
	if held < 2 {
		return unknown("order", "too few events had to wait for another")
	}
	return finding{key: "order", value: "endpoint", note: "later events waited for one that had failed"}
}

func (f *findings) verifiesTLS(s *seen) finding {
	const key = "verifies_tls"
	var taken []string
	tried := true
	for _, c := range certificates {
		tried = tried && s.handshakes[string(c)] > 0
		if len(s.attempted(string(c))) > 0 {
			taken = append(taken, string(c))
		}
	}
	switch {
	case len(taken) > 0:
		f.warn("it sends events to a certificate that should be refused: %s", strings.Join(taken, ", "))
		return finding{key, "true", "it does not: see the warning", s.own.Promises.VerifiesTLS}
	case !tried:
		return unknown(key, "it began no TLS handshake, or refused to register such an endpoint")
	}
	return finding{key, "true", "it refused three bad certificates", !s.own.Promises.VerifiesTLS}
}

// form warns of what the suite checks without any promise.
func (f *findings) form(s *seen) {
	var untyped, changedPayload bool
	for _, deliveries := range s.groups {
		for _, d := range deliveries {
			for _, a := range d.Attempts {
				untyped, changedPayload = untyped || a.Form == history.NoContentType, changedPayload || a.Payload != ""
			}
		}
	}
	if untyped {
		f.warn("requests have no Content-Type")
	}
	if slices.ContainsFunc(s.requests, func(r request) bool { return r.lostQuery }) {
		f.warn("the query of an endpoint's URL is dropped or changed")
	}
	if changedPayload {
		f.warn("the payload does not arrive as it was published")
	}
}
