package api

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

var noFields = regexp.MustCompile(`^\s*(\{\s*\})?\s*$`)

// checkExtras refuses what a call would otherwise pass over. A mistyped filter would
// list everyone's deliveries, and a time range on a replay would send everything again.
func checkExtras(ctx huma.Context) *refusal {
	var known []string
	for _, parameter := range ctx.Operation().Parameters {
		if parameter.In == "query" {
			known = append(known, parameter.Name)
		}
	}
	if r := checkQuery(ctx.URL().RawQuery, known); r != nil || ctx.Operation().RequestBody != nil {
		return r
	}
	if body, err := io.ReadAll(ctx.BodyReader()); err != nil || !noFields.Match(body) {
		return invalid("this call takes no body")
	}
	return nil
}

// checkNulls refuses what huma takes as a field left out. Some clients write an empty list of types as null.
func checkNulls(body []byte) *refusal {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(body, &fields) // huma says what is wrong with it
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if string(fields[name]) == "null" {
			return invalid(fmt.Sprintf("%.60q is null: give a value, such as [] or 0 for none, or leave it out", name))
		}
	}
	return nil
}

func checkQuery(query string, known []string) *refusal {
	if query == "" {
		return nil
	}
	given, err := url.ParseQuery(query)
	if err != nil {
		return invalid("the query is not valid: " + err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch values := given[name]; {
		case len(known) == 0:
			return invalid(fmt.Sprintf("unknown query parameter %.60q: this call takes none", name))
		case !slices.Contains(known, name):
			return invalid(fmt.Sprintf("unknown query parameter %.60q: this call takes %s", name, strings.Join(known, ", ")))
		case len(values) > 1:
			return invalid(name + " is given more than once")
		case values[0] == "" && name != "cursor": // a loop over pages begins with an empty one
			return invalid(name + " is empty: give a value, or leave it out")
		}
	}
	return nil
}
