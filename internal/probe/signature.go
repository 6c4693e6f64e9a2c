package probe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/receiver"
)

var (
	// A digest has 20, 32 or 64 bytes, in hex or base64. Each pattern's first group is the prefix.
	digest    = regexp.MustCompile(`(?:^|[ ,;])(v\w{1,2},|[\w-]{1,16}[=:])?(?:[[:xdigit:]]{40}|[[:xdigit:]]{64}|[[:xdigit:]]{128}|(?:[\w+/-]{27}|[\w+/-]{43}|[\w+/-]{86})={0,2})(?:$|[ ,;])`)
	timeForms = map[string]*regexp.Regexp{
		"":             timeWord(`\d{10}`), // seconds, the default
		"milliseconds": timeWord(`\d{13}`),
		"rfc3339":      timeWord(`\d{4}-\d\d-\d\dT[\d:.+Z-]+`),
	}
)

func timeWord(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[ ,;])([A-Za-z_]+[=:])?` + pattern + `(?:$|[ ,;])`)
}

func (f *findings) signature(s *seen, idPath string) finding {
	if len(s.requests) == 0 {
		return unknown("signature", "no request arrived")
	}
	ids := make([]string, len(s.requests))
	for i, r := range s.requests {
		if idPath != "" {
			ids[i] = r.values(r.events[0])[place{"id_path", idPath}]
		}
	}
	fits := func(scheme receiver.Signature, i int) bool {
		r := s.requests[i]
		return scheme.Verify(r.secret, r.Header, ids[i], r.Wire) == nil || len(r.Body) != len(r.Wire) && scheme.Verify(r.secret, r.Header, ids[i], r.Body) == nil
	}
	count := func(scheme receiver.Signature) (n int) {
		for i := range s.requests {
			if fits(scheme, i) {
				n++
			}
		}
		return n
	}
	var best receiver.Signature
	most, all := 0, len(s.requests)
	try := func(scheme receiver.Signature) {
		if n := count(scheme); n > most {
			best, most = scheme, n
		}
	}
	for _, name := range receiver.Presets() {
		try(receiver.Signature{Preset: name})
	}
	headers := signedHeaders(s.requests)
	for _, header := range headers {
		for _, scheme := range spelledOut(s.requests[0], header, idPath != "") {
			if most < all && fits(scheme, 0) {
				try(scheme)
			}
		}
	}

	found := finding{key: "signature", value: best.Preset, note: fmt.Sprintf("fits %d of %d requests", most, all)}
	switch {
	case most == 0 && len(headers) == 0:
		found.note = "no header looks like one"
	case most == 0:
		found = unknown("signature", strings.Join(headers, " or ")+" looks like one, but no scheme fits. Does the profile give $secret, or capture secret?")
	case most < all:
		f.warn("the signature of %d in %d requests does not fit the scheme of the others", all-most, all)
	}
	if most > 0 && best.Preset == "" {
		found.value = strings.TrimSpace(string(yamlfile.From("", best).YAML()))
	}
	if own := s.own.Delivery.Signature; own != nil && count(*own) < all {
		found.note, found.differs = fmt.Sprintf("it fits %d of %d requests", count(*own), all), true
		if most > count(*own) {
			found.note += fmt.Sprintf("; %d fit %s", most, strings.Join(strings.Fields(found.value), " "))
		}
	}
	return found
}

// signedHeaders hold a digest that changes, as a token would not.
func signedHeaders(requests []request) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(requests[0].Header)) {
		value := requests[0].Header.Get(name)
		if digest.MatchString(value) && slices.ContainsFunc(requests, func(r request) bool { return r.Header.Get(name) != value }) {
			names = append(names, name)
		}
	}
	return names
}

// spelledOut lists the schemes that could have made one of a request's headers, the simplest first.
func spelledOut(r request, header string, hasIDPath bool) (schemes []receiver.Signature) {
	stamps, ids := []*receiver.Timestamp{nil}, []string{""}
	if hasIDPath {
		ids = append(ids, "${id}")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if idName.MatchString(name) {
			ids = append(ids, "${header:"+name+"}")
		}
		for format, form := range timeForms {
			if match := form.FindStringSubmatch(r.Header.Get(name)); match != nil && name == header && match[1] != "" {
				stamps = append(stamps, &receiver.Timestamp{Prefix: match[1], Format: format})
			} else if match != nil {
				stamps = append(stamps, &receiver.Timestamp{Header: name, Prefix: match[1], Format: format})
			}
		}
	}
	prefix := digest.FindStringSubmatch(r.Header.Get(header))[1]
	for _, stamp := range stamps {
		for _, id := range ids {
			for _, text := range signedTexts(stamp != nil, id) {
				for _, algorithm := range []string{"", "sha1", "sha512", "ed25519"} { // here and below, the default is left unsaid
					for _, encoding := range []string{"", "base64", "base64url"} {
						for _, key := range []string{"", "base64", "hex"} {
							schemes = append(schemes, receiver.Signature{
								Header: header, Prefix: prefix, Encoding: encoding, Algorithm: algorithm, Key: key, Signed: text, Timestamp: stamp,
							})
						}
					}
				}
			}
		}
	}
	return schemes
}

// signedTexts joins the body and the other parts in every order, with each usual separator, and after a version or none.
func signedTexts(stamped bool, id string) (texts []string) {
	orders := [][]string{{"$body"}}
	add := func(part string) {
		var longer [][]string
		for _, parts := range orders {
			for at := range len(parts) + 1 {
				longer = append(longer, slices.Insert(slices.Clone(parts), at, part))
			}
		}
		orders = longer
	}
	if stamped {
		add("$timestamp")
	}
	if id != "" {
		add(id)
	}
	for _, parts := range orders {
		for _, separator := range []string{".", ":", ",", "", "|", ";", "-", " ", "\n"} {
			text := strings.Join(parts, separator)
			texts = append(texts, text, "v0"+separator+text, "v1"+separator+text)
		}
	}
	return texts
}
