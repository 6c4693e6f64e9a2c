package redact

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// mostLayers is enough for a URL in a JSON body in a JSON log line.
const mostLayers = 3

// escape matches one character as a URL, JSON, a program's quoting, HTML or YAML writes it.
var escape = regexp.MustCompile(`^(?:%[[:xdigit:]]{2}|\\u[dD][89abAB]..\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4}|\\x[[:xdigit:]]{2}|\\[nrt[:punct:]]|&#?\w{2,8};|'')`)

// view is a text with its escapes undone. Its byte i came from origin[i] of the first text.
type view struct {
	text   string
	origin []int // with one more, for the end
}

// unescaped gives a text with one more layer of escapes undone each time. To search
// these finds a secret whichever of its characters an encoder chose to escape.
func unescaped(text string) (views []view) {
	v := view{text: text}
	for len(views) < mostLayers && (strings.ContainsAny(v.text, `%\&`) || strings.Contains(v.text, "''")) {
		next := v.unescape()
		if next.text == v.text {
			break
		}
		views, v = append(views, next), next
	}
	return views
}

func (v view) unescape() view {
	from := func(i int) int {
		if v.origin == nil {
			return i
		}
		return v.origin[i]
	}
	text, origin := make([]byte, 0, len(v.text)), make([]int, 0, len(v.text)+1)
	for i := 0; i < len(v.text); {
		written := v.text[i : i+1]
		meant := written
		if strings.ContainsAny(written, `%\&'`) {
			const longest = len(`\ud83d\ude00`)
			if found := escape.FindString(v.text[i:min(i+longest, len(v.text))]); found != "" {
				written, meant = found, decode(found)
			}
		}
		text = append(text, meant...)
		for range len(meant) {
			origin = append(origin, from(i))
		}
		i += len(written)
	}
	return view{string(text), append(origin, from(len(v.text)))}
}

// decode takes a match of escape.
func decode(written string) (meant string) {
	switch {
	case written[0] == '%':
		meant, _ = url.PathUnescape(written)
	case written[0] == '&':
		meant = html.UnescapeString(written)
	case written[1] == 'u':
		_ = json.Unmarshal([]byte(`"`+written+`"`), &meant)
	case strings.ContainsAny(written[1:2], "nrtx"):
		meant, _ = strconv.Unquote(`"` + written + `"`)
	default:
		meant = written[1:]
	}
	return meant
}
