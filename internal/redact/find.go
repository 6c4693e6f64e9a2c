package redact

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
)

// finder reads inputs. Each method returns its input without secrets, and adds those to the set.
type finder struct {
	*Secrets
	variables bool // $name stands for a value, and $$ for a dollar sign
}

// In each of these the groups are what leads up to a value, its name, and the value.
var (
	assignment = regexp.MustCompile(`(?s)^(([\w.-]+)=)(.+)$`)
	header     = regexp.MustCompile(`^(([\w-]+):\s*)(\S.*)$`)
	parameter  = regexp.MustCompile(`(([\w.-]+)=)([^\s&;"'\\]+)`)
	jsonField  = regexp.MustCompile(`("([^"]*)"\s*:\s*[\[\s]*")((?:[^"\\]|\\.)+)`)
	scheme     = regexp.MustCompile(`(?i)^((bearer|basic|token|api-?key) +)(.+)$`)
	// unnamed is a secret by its look or its place.
	unnamed = []*regexp.Regexp{
		regexp.MustCompile(`(\b(Bearer) +)([^\s"'\\]+)`),
		regexp.MustCompile(`((://))([\w-]{20,})(?:@)`),                   // all that a URL says of its user
		regexp.MustCompile(`((?i:https?)(://))([\w-]{9,})(?:@)`),         // where users have no names
		regexp.MustCompile(`((?i)\b(password|identified by) +')([^']+)`), // in SQL
		regexp.MustCompile(`(\b([\w-]+):)(\S+)(?:@(?:tcp|unix)\()`),      // in a DSN of Go's MySQL driver
	}
)

var (
	variable      = regexp.MustCompile(`^\$+\{?\w+\}?$`)
	dollar        = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{\w+\})`)
	shellVariable = regexp.MustCompile(`^\$(\{?[A-Z_][A-Z0-9_]*\}?|\d|\(.*)$`)
	switchWord    = regexp.MustCompile(`^(?i:|true|false|yes|no|on|off|none|null|~)$`)
	hostAndPort   = regexp.MustCompile(`^[a-z][\w-]*:(\d+|latest)$`)
	// severalSettings is a script or a connection string, such as "password=x host=db".
	severalSettings = regexp.MustCompile(`^\w+=.*[\s;&]\w+=`)
)

// rewrite replaces the value in each match.
func rewrite(pattern *regexp.Regexp, text string, change func(lead, name, value string) string) string {
	var spans []span
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{at[6], at[7], change(text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]])})
	}
	return replace(text, spans)
}

// named reads the value of a key or a variable.
func (f finder) named(name, value string) string {
	if !IsSecretName(name) {
		return f.text(value)
	}
	name = name[strings.LastIndex(name, ".")+1:]
	return f.note(value, f.secret(value, name+"=", name+": ", name+`":"`, name+`": "`))
}

// text reads one value or argument.
func (f finder) text(text string) string {
	shown := f.script(text)
	// In "--password=two words" and "X-Key: two words", all the rest is the secret.
	for _, whole := range []*regexp.Regexp{assignment, header} {
		if m := whole.FindStringSubmatch(text); m != nil && IsSecretName(m[2]) && !severalSettings.MatchString(text) && !hostAndPort.MatchString(text) {
			shown = m[1] + f.secret(m[3], m[1])
		}
	}
	return f.note(text, shown)
}

// script reads a text that may be a command line, a URL or JSON.
func (f finder) script(text string) string {
	text = f.withoutPasswords(text)
	if strings.ContainsAny(text, " \t\n") && !json.Valid([]byte(text)) {
		text = f.commandLine(text)
	}
	for _, pattern := range []*regexp.Regexp{parameter, jsonField} {
		text = rewrite(pattern, text, func(lead, name, value string) string {
			if IsSecretName(name) {
				return f.secret(value, lead)
			}
			return value
		})
	}
	for _, pattern := range unnamed {
		text = rewrite(pattern, text, func(lead, _, value string) string { return f.secret(value, lead) })
	}
	return text
}

// secret takes a value that stands where a secret does. An ordinary word is known
// only after one of its leads: the password "postgres" is hidden in "PGPASSWORD=postgres",
// and the word is left alone elsewhere.
func (f finder) secret(value string, leads ...string) (shown string) {
	if m := scheme.FindStringSubmatch(value); m != nil {
		if plain, err := base64.StdEncoding.DecodeString(m[3]); err == nil && strings.EqualFold(m[2], "basic") {
			f.credentials(string(plain))
		}
		return m[1] + f.secret(m[3], m[1])
	}
	literals := f.literals(value)
	if literals == nil || value == Hidden || switchWord.MatchString(value) || isPath(value) {
		return value
	}
	for _, literal := range append(literals, value) {
		if len(literal) >= shortest && !isOrdinary(literal) {
			f.add(secret{literal, Hidden, false})
		} else if literal == value {
			for _, lead := range leads {
				f.add(secret{lead + literal, lead + Hidden, true})
			}
		}
	}
	return Hidden
}

// literals are the parts of a value around its variables. There are none if the variables hold all that could be secret.
func (f finder) literals(value string) []string {
	literals := []string{value}
	if f.variables {
		literals = strings.Split(dollar.ReplaceAllStringFunc(value, func(match string) string {
			if match == "$$" {
				return "$"
			}
			return "\x00"
		}), "\x00")
	}
	if len(literals) == 1 {
		if shellVariable.MatchString(literals[0]) {
			return nil
		}
		return literals
	}
	literals = slices.DeleteFunc(literals, func(literal string) bool {
		word := strings.Trim(literal, " -_:;=/.")
		return len(word) < shortest || isOrdinary(word)
	})
	return append([]string(nil), literals...)
}

// isPath takes care over a leading slash, which a key in base64 may have too.
func isPath(value string) bool {
	if !strings.HasPrefix(value, "/") {
		return strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
	}
	_, err := os.Stat(value)
	return err == nil
}

// credentials reads user:password.
func (f finder) credentials(pair string) string {
	user, password, found := strings.Cut(pair, ":")
	if !found || f.secret(password, user+":") != Hidden {
		return pair
	}
	f.Add(base64.StdEncoding.EncodeToString([]byte(pair)), Hidden) // as Basic authentication sends it
	return user + ":" + Hidden
}

// note remembers an input that held a secret.
func (f finder) note(input, shown string) string {
	if shown != input {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.inputs[input] = shown
	}
	return shown
}
