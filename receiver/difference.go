package receiver

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/redact"
)

const shownValue = 60 // characters

// difference says where a payload first departs from the published one.
func difference(published, arrived string) string {
	if _, valid := fingerprint(unview(arrived)); !valid {
		return "its payload, or what is around that, is not valid JSON"
	}
	path, want, got := "payload", gjson.Parse(published), gjson.Parse(arrived)
	for m, differs := differingMember(want, got); differs; m, differs = differingMember(want, got) {
		path, want, got = path+"."+m.name, m.want, m.got
	}
	from := 0
	if want.Type == gjson.String && got.Type == gjson.String { // long texts are shown from just before they part
		for from < min(len(want.Str), len(got.Str)) && want.Str[from] == got.Str[from] {
			from++
		}
		for from = max(from-shownValue/3, 0); from > 0 && !utf8.RuneStart(want.Str[from]); {
			from--
		}
	}
	shown := excerptOf(got, from)
	if !want.Exists() && redact.IsSecretName(path+" "+got.Raw+" added") { // which, cut short, could no longer be found
		shown = redact.Hidden
	}
	return fmt.Sprintf("at %s, %s was published and %s arrived", shorten(path, 4*shownValue), excerptOf(want, from), shown)
}

type member struct {
	name      string
	want, got gjson.Result
}

// differingMember finds the first in which two objects, or two arrays, differ.
func differingMember(want, got gjson.Result) (member, bool) {
	if want.Type != gjson.JSON || got.Type != gjson.JSON || want.IsArray() != got.IsArray() {
		return member{}, false
	}
	wantNames, wanted := membersOf(want)
	gotNames, arrived := membersOf(got)
	for _, name := range append(wantNames, gotNames...) {
		if !sameJSON(unview(wanted[name].Raw), unview(arrived[name].Raw)) {
			return member{name, wanted[name], arrived[name]}, true
		}
	}
	return member{}, false
}

func membersOf(value gjson.Result) (names []string, members map[string]gjson.Result) {
	members = map[string]gjson.Result{}
	for key, member := range value.ForEach {
		names, members[key.String()] = append(names, key.String()), member
	}
	return names, members
}

// excerptOf escapes a text beyond ASCII, where two that differ can look the same.
func excerptOf(value gjson.Result, from int) string {
	switch {
	case !value.Exists():
		return "nothing"
	case value.Type != gjson.String:
		return shorten(value.Get("@ugly").Raw, shownValue)
	case from > 0:
		return strconv.QuoteToASCII("..." + shorten(value.Str[from:], shownValue))
	}
	return strconv.QuoteToASCII(shorten(value.Str, shownValue))
}
