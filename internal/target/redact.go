package target

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	hidden = "[redacted]"
	// shortestSecret spares values such as "1", whose removal would garble every message.
	shortestSecret = 4
	longestQuote   = 300
)

var (
	secretName = regexp.MustCompile(`(?i)secret|token|password|key|auth|credential`)
	// These two catch the secrets that the harness was never told of, as after a failed capture.
	signingSecret = regexp.MustCompile(`whsec_[\w+/=-]+`)
	secretField   = regexp.MustCompile(`("[^"]*(?:` + secretName.String() + `)[^"]*"\s*:\s*[\[\s]*")(?:[^"\\]|\\.)*`)
)

// redactor takes secrets out of text. There may be one for each of many
// thousands of endpoints, so they are found by their last bytes.
type redactor struct {
	mu       sync.RWMutex
	byEnding map[string][]secret
}

type secret struct{ text, replacement string }

// add hides a value in each spelling that the harness gives it.
func (r *redactor) add(v, replacement string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byEnding == nil {
		r.byEnding = map[string][]secret{}
	}
	spellings := strings.FieldsFunc(v, func(r rune) bool { return r == '\n' || r == '\r' }) // a log is redacted by lines
	for _, q := range []quoting{inURL, inString} {
		spellings = append(spellings, string(text(v).append(nil, q)))
	}
	for _, spelling := range spellings {
		if len(spelling) < shortestSecret {
			continue
		}
		ending, s := spelling[len(spelling)-shortestSecret:], secret{spelling, replacement}
		if !slices.Contains(r.byEnding[ending], s) {
			r.byEnding[ending] = append(r.byEnding[ending], s)
		}
	}
}

func (r *redactor) addPasswords(u *url.URL) {
	password, _ := u.User.Password()
	r.add(password, hidden)
	_, escaped, _ := strings.Cut(u.User.String(), ":")
	r.add(escaped, hidden)
	for _, name := range passwordParameters {
		r.add(u.Query().Get(name), hidden)
	}
}

func (r *redactor) redact(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	// From the end, the longest secret that ends here wins, and so covers any inside it.
	var pieces []string
	kept := len(text)
	for end := len(text); end >= shortestSecret; end-- {
		var longest secret
		for _, s := range r.byEnding[text[end-shortestSecret:end]] {
			if len(s.text) > len(longest.text) && strings.HasSuffix(text[:end], s.text) {
				longest = s
			}
		}
		if start := end - len(longest.text); longest.text != "" && start < kept {
			pieces = append(pieces, text[min(end, kept):kept], longest.replacement)
			kept = start
		}
	}
	if pieces != nil {
		slices.Reverse(pieces)
		text = text[:kept] + strings.Join(pieces, "")
	}
	if strings.Contains(text, "whsec_") {
		text = signingSecret.ReplaceAllString(text, hidden)
	}
	return text
}

// quote gives the start of a sender's answer, on one line and without secrets.
func (r *redactor) quote(answer []byte) string {
	text := r.redact(string(answer[:min(len(answer), 16*longestQuote)]))
	text = secretField.ReplaceAllString(text, "${1}"+hidden)
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }), " ")
	if len(text) > longestQuote {
		text = text[:longestQuote] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}

// clean hides the secrets in an error's text, and keeps its cause.
func (r *redactor) clean(err error) error {
	if err == nil {
		return nil
	}
	return &cleanError{r.redact(err.Error()), err}
}

type cleanError struct {
	text  string
	cause error
}

func (e *cleanError) Error() string { return e.text }
func (e *cleanError) Unwrap() error { return e.cause }
