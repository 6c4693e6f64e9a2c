package receiver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
)

const (
	shownPerKind = 5
	shownHeaders = 40
	// shownLine is long, because a secret that is cut in two can no longer be found and hidden.
	shownLine = 2048
)

// shownCounts counts the attempts with each kind of flaw.
type shownCounts struct{ signature, payload, form atomic.Int64 }

// wants counts an attempt, and reports whether it is among the first with one of its flaws.
func (c *shownCounts) wants(a *history.Attempt) bool {
	signature := a.Signature != "" && c.signature.Add(1) <= shownPerKind
	payload := a.Payload != "" && c.payload.Add(1) <= shownPerKind
	form := a.Form != "" && c.form.Add(1) <= shownPerKind
	return signature || payload || form
}

func (s *Server) show(r *request, a *history.Attempt, signatureReason, published, arrived string) *history.Shown {
	var differences []string
	if a.Signature != "" {
		differences = append(differences, signatureReason)
	}
	switch {
	case a.Payload == "":
	case r.unreadable != nil:
		differences = append(differences, r.unreadable.Error())
	case a.Payload == Missing:
		differences = append(differences, "its body has nothing at delivery.payload_path")
	default:
		differences = append(differences, difference(published, arrived))
	}
	switch a.Form {
	case history.NoContentType:
		differences = append(differences, "a Content-Type header was due")
	case history.ChangedURL:
		differences = append(differences, "the query "+s.queryOf(a.Endpoint)+" was due, unchanged")
	}
	return &history.Shown{Target: printable(r.method + " " + s.showTarget(r.target, a.Endpoint)), Headers: s.showHeaders(r), Difference: printable(strings.Join(differences, "; "))}
}

// showTarget hides the credentials that a sender adds to a URL. The group's own query is made up.
func (s *Server) showTarget(target string, endpoint int) string {
	path, query, found := strings.Cut(target, "?")
	if !found {
		return path
	}
	parameters, own := strings.Split(query, "&"), "&"
	if endpoint != history.Canary {
		own += s.queryOf(endpoint)
	}
	for i, parameter := range parameters {
		if name, _, _ := strings.Cut(parameter, "="); redact.IsSecretName(name) && !strings.Contains(own, "&"+name+"=") {
			parameters[i] = name + "=" + redact.Hidden
		}
	}
	return path + "?" + strings.Join(parameters, "&")
}

func (s *Server) showHeaders(r *request) (lines []string) {
	header := r.header()
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if s.holdsCredential(name) {
				value = redact.Hidden
			}
			lines = append(lines, printable(name+": "+value))
		}
	}
	if more := len(lines) - shownHeaders; more > 0 {
		return append(slices.Clone(lines[:shownHeaders]), fmt.Sprintf("(and %d more)", more))
	}
	return lines
}

// holdsCredential spares a signature with a name such as X-Sig, unless that stands where credentials do.
func (s *Server) holdsCredential(name string) bool {
	signature := s.config.Delivery.Signature
	signs := signature != nil && strings.EqualFold(name, signature.Header) && !strings.HasSuffix(name, "Authorization")
	return redact.IsSecretName(name) && !signs
}

// printable makes a sender's text safe for a terminal, and of bounded length.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, shorten(text, shownLine))
}

func shorten(text string, characters int) string {
	short := fmt.Sprintf("%.*s", characters, text)
	if len(short) < len(text) {
		short += "..."
	}
	return short
}
