package redact

import (
	"regexp"
	"strings"
)

var (
	urlUser       = regexp.MustCompile(`://[^\s:/?#"\[]*:`)
	urlEnd        = regexp.MustCompile(`\s|://|"[,}\]]`)
	port          = regexp.MustCompile(`^(\d+|\$\{?\w+\}?)[/?]`)
	userAndHost   = regexp.MustCompile(`^[^@]*@.*?(\?[\w.-]+=|$)`)
	queryPassword = regexp.MustCompile(`(?i)[?&](?:ssl)?password=([^&\s"']*)(&?)`)
)

// urlPasswords finds each password up to the last @ before the query, since people leave an @ or a / in one unescaped.
func urlPasswords(text string) (spans []span) {
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, at := range urlUser.FindAllStringIndex(text, -1) {
		rest := urlEnd.Split(text[at[1]:], 2)[0]
		if length := strings.LastIndex(userAndHost.FindString(rest), "@"); length > 0 && !port.MatchString(rest) {
			spans = append(spans, span{at[1], at[1] + length, Hidden})
		}
	}
	return spans
}

// withoutPasswords leaves no mark in a URL, so that a copy of it still works with PGPASSWORD.
func (f finder) withoutPasswords(text string) string {
	var spans []span
	for _, p := range urlPasswords(text) {
		pair := text[strings.LastIndex(text[:p.start], "://")+len("://") : p.end]
		if f.credentials(pair) == pair && f.literals(text[p.start:p.end]) == nil {
			continue
		}
		spans = append(spans, span{p.start - len(":"), p.end, ""})
		// A program that splits the URL at its first @ quotes the rest as the host.
		for piece := range strings.SplitSeq(text[p.start:p.end], "@") {
			f.secret(piece)
		}
	}
	text = replace(text, spans)

	for from := 0; ; {
		at := queryPassword.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return text
		}
		start, end, more := from+at[0], from+at[1], at[5] > at[4]
		switch {
		case f.secret(text[from+at[2]:from+at[3]], "password=") != Hidden:
			from += at[3]
		case more:
			text = text[:start+1] + text[end:]
		default:
			text = text[:start] + text[end:]
		}
	}
}
