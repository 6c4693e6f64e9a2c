package redact

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// shortFlags take a password, though their names do not say so.
var shortFlags = map[string]string{
	"redis-cli": "-a", "valkey-cli": "-a", "redis-benchmark": "-a",
	"mysql": "-p", "mysqladmin": "-p", "mysqldump": "-p", "mariadb": "-p", "mariadb-admin": "-p",
	"mongo": "-p", "mongosh": "-p", "rabbitmqadmin": "-p", "cqlsh": "-p", "sqlcmd": "-P", "sshpass": "-p",
	"login": "-p", // as in docker login
	"curl":  "-b",
}

var (
	// userFlags take user:password.
	userFlags = regexp.MustCompile(`^(-[A-Za-z]*u|--user|--proxy-user)$`)
	// twoNumbers is a user and a group, or two ports.
	twoNumbers = regexp.MustCompile(`^\d+:\d+$`)
	keywords   = []string{"AUTH", "PASSWORD", "requirepass"}
	flag       = regexp.MustCompile(`^(--[\w.-]+|-[A-Za-z]|-[a-z][\w.-]+)$`)
	joinedFlag = regexp.MustCompile(`(?s)^(--[\w.-]+=|-[A-Za-z])(.+)$`)
	scriptFlag = regexp.MustCompile(`^-[a-z]*c$`)

	shellWord   = regexp.MustCompile(`(?s)(?:[^\s'"\\;&|]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+`)
	shellQuotes = regexp.MustCompile(`(?s)\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"`)
)

// Command returns a program's arguments without secrets, and adds those to the set.
func (s *Secrets) Command(words []string) []string { return finder{Secrets: s}.command(words) }

func (f finder) command(words []string) []string {
	shown := make([]string, len(words))
	var previous, short string
	for i, word := range words {
		shown[i] = word
		if !strings.HasPrefix(word, "--") && (len(word) != 2 || word[0] != '-') {
			shown[i] = f.flagValue(previous, " ", word, short)
		}
		if m := joinedFlag.FindStringSubmatch(word); m != nil && shown[i] == word {
			name := strings.TrimSuffix(m[1], "=")
			shown[i] = m[1] + f.flagValue(name, m[1][len(name):], m[2], short)
		}
		switch {
		case shown[i] != word:
		case scriptFlag.MatchString(previous):
			shown[i] = f.script(word)
		default:
			shown[i] = f.text(word)
		}
		f.note(word, shown[i])
		if own, known := shortFlags[path.Base(word)]; known {
			short = own
		} else if shown[i] != word && (previous == short || strings.HasPrefix(word, short)) {
			short = "" // a later one is another program's, as in sshpass -p PASSWORD ssh -p 2222
		}
		previous = word
	}
	return shown
}

// flagValue reads a value by the word before it. short is the program's own flag for a password.
func (f finder) flagValue(name, separator, value, short string) string {
	switch {
	case twoNumbers.MatchString(value):
	case name != "" && name == short, slices.Contains(keywords, name), flag.MatchString(name) && IsSecretName(name):
		return f.secret(value, name+separator)
	case userFlags.MatchString(name) && !strings.Contains(value, "://"):
		return f.credentials(value)
	case separator == "=":
		return f.text(value) // as in --header=X-Key: value
	}
	return value
}

// commandLine reads a text as a shell would split it.
func (f finder) commandLine(line string) string {
	places := shellWord.FindAllStringIndex(line, -1)
	words := make([]string, len(places))
	for i, at := range places {
		words[i] = shellQuotes.ReplaceAllStringFunc(line[at[0]:at[1]], func(quoted string) string {
			m := shellQuotes.FindStringSubmatch(quoted)
			return m[1] + m[2] + strings.ReplaceAll(m[3], `\"`, `"`)
		})
	}
	var spans []span
	for i, shown := range f.command(words) {
		if shown == words[i] {
			continue
		}
		if strings.ContainsAny(shown, " \t\n\"'&;|") {
			shown = "'" + strings.ReplaceAll(shown, "'", `'\''`) + "'"
		}
		spans = append(spans, span{places[i][0], places[i][1], shown})
	}
	return replace(line, spans)
}
