// Package redact keeps secrets out of what a run writes and prints.
//
// Secrets are found once, in the inputs, by their names and places. From then on
// they are known by value, and Hide takes them out of any text. Text is hidden on
// its way into the history, the log and the copies of the inputs. Every report is
// made from those, so none needs a filter, and none can be garbled by one.
package redact

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// Hidden stands in a secret's place.
	Hidden = "[redacted]"
	// shortest spares values such as "1", whose removal would garble every message.
	shortest = 4
)

// Secrets is a set of values to hide. It is safe for concurrent use.
type Secrets struct {
	mu sync.RWMutex
	// There may be one for each of many thousands of endpoints, so they are found by their last bytes.
	byEnding map[string][]secret
	// inputs are the values and arguments that held a secret, each with what is shown for it.
	inputs map[string]string
}

type secret struct {
	text, shown string
	wholeWord   bool // "test" is not in "latest"
}

// New finds the secrets in the documents, and in the environment, which children inherit and may print.
func New(documents ...Document) *Secrets {
	s := empty()
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if IsSecretName(name) {
			finder{Secrets: s}.named(name, value)
		} else {
			finder{Secrets: s}.withoutPasswords(value)
		}
	}
	for _, d := range documents {
		_, _ = s.Copy(d) // whoever wants the copy gets the error
	}
	return s
}

func empty() *Secrets {
	return &Secrets{byEnding: map[string][]secret{}, inputs: map[string]string{}}
}

// Add has a value shown as something else, in place of what an earlier Add said.
func (s *Secrets) Add(value, shown string) { s.add(secret{value, shown, isOrdinary(value)}) }

func (s *Secrets) add(given secret) {
	spellings := strings.FieldsFunc(given.text, func(r rune) bool { return r == '\n' || r == '\r' })                              // a log is hidden by lines
	spellings = append(spellings, given.text, strings.ReplaceAll(given.text, " ", "+"), strings.ReplaceAll(given.text, "+", " ")) // in a query, + is a space
	for _, view := range unescaped(given.text) {
		spellings = append(spellings, view.text)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range spellings {
		if len(text) >= shortest {
			ending := text[len(text)-shortest:]
			others := slices.DeleteFunc(s.byEnding[ending], func(other secret) bool { return other.text == text })
			s.byEnding[ending] = append(others, secret{text, given.shown, given.wholeWord})
		}
	}
}

// span is a part of a text, and what to show in its place.
type span struct {
	start, end int
	shown      string
}

var signingSecret = regexp.MustCompile(`wh(sec|sk)_[\w+/=-]+`)

// Hide takes out the known secrets, however they are escaped, and what is a secret
// by its look alone: a URL's password, and a signing secret.
func (s *Secrets) Hide(text string) string {
	spans := s.search(text)
	for _, view := range unescaped(text) {
		for _, found := range s.search(view.text) {
			spans = append(spans, span{view.origin[found.start], view.origin[found.end], found.shown})
		}
	}
	return replace(text, spans)
}

func (s *Secrets) search(text string) (spans []span) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for end := shortest; end <= len(text); end++ {
		for _, known := range s.byEnding[text[end-shortest:end]] {
			start := end - len(known.text)
			if strings.HasSuffix(text[:end], known.text) && (!known.wholeWord || !inWord(text, start-1) && !inWord(text, end)) {
				spans = append(spans, span{start, end, known.shown})
			}
		}
	}
	for _, at := range signingSecret.FindAllStringIndex(text, -1) {
		spans = append(spans, span{at[0], at[1], Hidden})
	}
	for _, p := range urlPasswords(text) {
		if !variable.MatchString(text[p.start:p.end]) {
			spans = append(spans, p)
		}
	}
	return spans
}

func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && ('a' <= text[i]|0x20 && text[i]|0x20 <= 'z' || '0' <= text[i] && text[i] <= '9')
}

// replace shows spans that overlap as the first of them, so that no part of either is left.
func replace(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(s.shown)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

// Answer is Hide for a sender's answer. That may hold a secret which the harness was
// never told of, as after a failed capture, so JSON fields are also judged by their names.
func (s *Secrets) Answer(text string) string {
	return rewrite(jsonField, s.Hide(text), func(_, name, value string) string {
		if IsSecretName(name) {
			return Hidden
		}
		return value
	})
}

// Error is Hide for a mistake in an input, which may quote only the start of a long value.
func (s *Secrets) Error(err error) error {
	if err == nil {
		return nil
	}
	const longestQuote, shortestQuote = 200, 30
	text := s.Hide(err.Error())
	s.mu.RLock()
	defer s.mu.RUnlock()
	for n := longestQuote; n >= shortestQuote; n-- {
		for input, shown := range s.inputs {
			if n <= len(input) && !strings.HasPrefix(shown, input[:n]) {
				text = strings.ReplaceAll(text, input[:n], shown)
			}
		}
	}
	return &hiddenError{text, err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e *hiddenError) Error() string { return e.text }
func (e *hiddenError) Unwrap() error { return e.cause }
