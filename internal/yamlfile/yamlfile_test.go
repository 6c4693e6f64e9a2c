package yamlfile_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

type document struct {
	Title  string            `yaml:"title" help:"What it is."`
	Wait   units.Duration    `yaml:"wait"`
	Items  []item            `yaml:"items" required:"true"`
	Env    map[string]string `yaml:"env"`
	Body   yamlfile.JSON     `yaml:"body"`
	Common common            `yaml:",inline"`
	Secret string
}

type common struct {
	Seed  uint64  `yaml:"seed"`
	Speed float64 `yaml:"speed"`
	On    bool    `yaml:"on"`
}

func (c common) Validate() error {
	if c.Speed < 0 {
		return yamlfile.At("speed", errors.New("backwards"))
	}
	return nil
}

type item struct {
	Name  string      `yaml:"name" enum:"a,b"`
	Count int         `yaml:"count"`
	Rate  *units.Rate `yaml:"rate"`
	Delay *delay      `yaml:"delay"`
}

func (i *item) Validate() error {
	if i.Count == 13 {
		return errors.New("unlucky")
	}
	return nil
}

func (d document) Validate() error {
	for i, it := range d.Items {
		if it.Name == "bad" {
			return errors.Join(nil, yamlfile.At(fmt.Sprint("items.", i), yamlfile.At("count", errors.New("too many"))))
		}
	}
	return nil
}

type delay struct {
	P50 units.Duration `yaml:"p50"`
	P99 units.Duration `yaml:"p99"`
}

func (d *delay) UnmarshalText(text []byte) error {
	return errors.Join(d.P50.UnmarshalText(text), d.P99.UnmarshalText(text))
}

func load(text string, sets ...string) (document, *yamlfile.File, error) {
	doc := document{Wait: units.Duration(time.Minute)}
	file, err := yamlfile.Parse("f.yaml", []byte(text))
	for _, set := range sets {
		if err == nil {
			err = file.Set(set)
		}
	}
	if err == nil {
		err = file.Decode(&doc)
	}
	return doc, file, err
}

// mustLoad also holds the resolved text to the same result.
func mustLoad(t *testing.T, text string, sets ...string) document {
	t.Helper()
	doc, file, err := load(text, sets...)
	if err != nil {
		t.Fatal(err)
	}
	again, _, err := load(string(file.YAML()))
	if diff := cmp.Diff(doc, again); err != nil || diff != "" {
		t.Fatalf("resolved as\n%s\n%v%s", file.YAML(), err, diff)
	}
	return doc
}

const clean = `title: café 😀
seed: 18446744073709551615
on: true
items:
  - {name: a, count: 2, rate: 20/s, delay: 5ns}
  - name: "404"
    count: 2
    delay: {p50: 1ns, p99: 2ns}
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := document{Title: "café 😀", Wait: units.Duration(time.Minute), Common: common{Seed: 1<<64 - 1, On: true}, Items: []item{
		{Name: "a", Count: 2, Rate: new(units.Rate(20)), Delay: &delay{5, 5}},
		{Name: "404", Count: 2, Delay: &delay{1, 2}},
	}}
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		return text
	}
	for name, text := range map[string]string{
		"clean":     clean,
		"bom":       "\ufeff" + clean,
		"crlf":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf-16le":  utf16(unicode.LittleEndian),
		"utf-16be":  utf16(unicode.BigEndian),
		"markers":   "---\n" + clean + "---\n# nothing more\n",
		"spellings": strings.NewReplacer("true", "Yes", `"404"`, "404", "count: 2", `count: "2"`).Replace(clean),
		"empty":     clean + "env:\n  # A: b\nwait: null\n",
		"anchors": `x-two: &two {count: 2, name: other}
x-three: &three {count: 3}
title: café 😀
seed: 18446744073709551615
on: true
items:
  - {<<: *two, name: a, rate: 20/s, delay: 5ns}
  - {name: "404", <<: [*two, *three], delay: {p50: 1ns, p99: 2ns}}`,
		"json": `{
	"$schema": "https:\/\/example.com", "title":"caf\u00e9 \ud83d\ude00", "seed":18446744073709551615, "on":true,
	"items":[{"name":"a","count":2,"rate":"20/s","delay":"5ns"},{"name":"404","count":2.0,"rate":null,"delay":{"p50":"1ns","p99":"2ns"}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustLoad(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestJSONKeepsOrderAndSpelling(t *testing.T) {
	doc := mustLoad(t, `body: {z: 1.50, a: [123456789012345678901234567890, 1e999, "7", ~, True, no], <b>: $payload, 1: 2027-01-02, e: , o: {}}`)
	want := `{"z":1.50,"a":[123456789012345678901234567890,1e999,"7",null,true,"no"],"<b>":"$payload","1":"2027-01-02","e":null,"o":{}}`
	if string(doc.Body) != want {
		t.Errorf("got  %s\nwant %s", doc.Body, want)
	}
}

func TestSet(t *testing.T) {
	doc := mustLoad(t, "wait: 1s\nitems: [&a {name: a, count: 1}, *a, {name: c}, {name: d}]",
		"items.1.count=5", "items.c.delay.p99=3ns", "items.3=null", "items.3={name: e}", "wait=null",
		"title = a: b # c=d", "env.A=007", `env.B="null"`)
	want := document{
		Title: "a: b # c=d", Wait: units.Duration(time.Minute), Env: map[string]string{"A": "007", "B": "null"},
		Items: []item{{Name: "a", Count: 1}, {Name: "a", Count: 5}, {Name: "c", Delay: &delay{P99: 3}}, {Name: "e"}},
	}
	if diff := cmp.Diff(want, doc); diff != "" {
		t.Error(diff)
	}
}

var mistakes = []struct{ text, set, want string }{
	{"title: a\nitem: []", "", `f.yaml:2:1: unknown key "item": did you mean "items"?`},
	{"Secret: a", "", `f.yaml:1:1: unknown key "Secret": use one of title, wait, items, env, body, seed, speed, on`},
	{"items:\n  - {cuont: 1}", "", `f.yaml:2:6: items.0: unknown key "cuont": did you mean "count"?`},
	{"items: [{count:1}]", "", `f.yaml:1:10: items.0: the colon after count needs a space`},
	{"items:\n  - count: 1.5", "", `f.yaml:2:12: items.0.count: "1.5" is not a whole number`},
	{"items: [{count: 99999999999999999999}]", "", `f.yaml:1:17: items.0.count: 99999999999999999999 is too large`},
	{"items: [{rate: 1,000/s}]", "", `f.yaml:1:16: items.0: the comma in 1,000/s is ambiguous`},
	{"seed: -1", "", `f.yaml:1:7: seed: "-1" is not a whole number from 0 up`},
	{"speed: .inf", "", `f.yaml:1:8: speed: ".inf" is not a number`},
	{"on: maybe", "", `f.yaml:1:5: on: "maybe" is not true or false`},
	{"wait: 5", "", `f.yaml:1:7: wait: "5" is not a duration`},
	{"wait:", "", `f.yaml:1:6: wait: a value is missing`},
	{"wait: [1s]", "", `f.yaml:1:7: wait: expected a single value, found a list`},
	{"items: {name: a}", "", `f.yaml:1:8: items: expected a list, found keys and values`},
	{"items:\n  -\n", "", `f.yaml:2:4: items.0: a value is missing`},
	{"- a", "", `f.yaml:1:1: expected keys and values, found a list`},
	{"items:\n  - {name: bad, count: 13}", "", `f.yaml:2:5: items.0: unlucky`},
	{"items:\n  - {}\n  - name: bad\n    count: 4", "", `f.yaml:4:12: items.1.count: too many`},
	{"items:\n  - name: bad", "", `f.yaml:2:5: items.0.count: too many`},
	{"title: a\nspeed: -1", "", `f.yaml:2:8: speed: backwards`},
	{"body: {id: 0x1F}", "", `f.yaml:1:12: body.id: 0x1F is not a JSON number`},
	{"title: a\ntitle: b", "", `f.yaml:2:1: the key "title" is already on line 1`},
	{"title: a\n---\ntitle: b", "", `f.yaml:2:1: a second document`},
	{"# nothing", "", `f.yaml:1:1: the file is empty`},
	{"title: a\nenv: {A: caf\xe9}", "", `f.yaml:2:13: byte 0xe9 is not text`},
	{"title: a: b", "", `f.yaml:1:9: mapping values are not allowed in this context: check the indentation`},
	{"env:\n\tA: b", "", `f.yaml:2:1: a tab cannot indent`},
	{"```yaml\ntitle: a\n```", "", `f.yaml:1:1: a Markdown fence`},
	{"title:\u00a0a\nseed: 1", "", `f.yaml:1:7: a no-break space`},
	{"// mine\n{\"seed\": 1}", "", `f.yaml:1:1: a comment starts with #`},
	{"items: [{count: 1.000}]", "", `f.yaml:1:17: items.0.count: "1.000" is not a whole number`},
	{"items:\n  - delay:\n", "", `f.yaml:2:11: items.0.delay: a value is missing`},
	{"title: !408", "", `f.yaml:1:8: title: YAML reads !408 as a tag`},
	{"env: {<<: 1}", "", `f.yaml:1:11: env: << merges keys and values`},
	{"body: &a [*a]", "", `f.yaml:1:11: body.0: this alias is inside`},
	{"title: a", "wait=5", `f.yaml: --set wait: "5" is not a duration`},
	{"title: a", "wiat=5s", `f.yaml: --set wiat: unknown key "wiat": did you mean "wait"?`},
	{"title: a", "items=[{count: x}]", `f.yaml: --set items: items.0.count: "x" is not a whole number`},
	{"items: [{name: a}]", "items.0.count=13", `f.yaml:1:9: items.0 (with --set items.0.count): unlucky`},
	{"items: [{name: a}]", "items.2.count=1", `f.yaml: --set items.2.count: "items" has no item 2`},
	{"items: [{name: a}]", "items.b.count=1", `f.yaml: --set items.b.count: "items" is a list with no item named "b"`},
	{"title: a", "title.x=1", `f.yaml: --set title.x: "title" is a single value`},
	{"title: a", "wiat=null", `f.yaml: --set wiat: there is no "wiat" to remove`},
	{"title: a", "title=", `f.yaml: --set title: it has no value`},
	{"title: a", "items=[", `f.yaml: --set items: did not find expected`},
	{"title: a", "title", `--set "title": write KEY=VALUE`},
}

func TestErrorsNameThePlaceAndCause(t *testing.T) {
	for _, c := range mistakes {
		if _, _, err := load(c.text, strings.FieldsFunc(c.set, func(rune) bool { return false })...); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q %s\ngot  %v\nwant %s", c.text, c.set, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := func(leaf string) string {
		text := "x-0: &a0 " + leaf + "\n"
		for i := 1; i < 30; i++ {
			text += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		}
		return text
	}
	nested := func(depth int) string { return "body: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, c := range []struct{ text, want string }{
		{bomb("a"), "limit of 200000 values"},
		{bomb(strings.Repeat("a", 100_000)), "limit of 8MB of text"},
		{nested(yamlfile.MaxDepth + 1), "deeper than the limit of 64"},
		{nested(500_000), "deeper than the limit of 64"},
		{strings.Repeat("#", int(yamlfile.MaxSize)+1), "larger than the limit of 1MB"},
	} {
		path := filepath.Join(t.TempDir(), "a b.yaml")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := yamlfile.Read(path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	mustLoad(t, nested(yamlfile.MaxDepth))
}

// Any input gives either a placed error or values that survive being resolved.
func FuzzFile(f *testing.F) {
	f.Add(clean, "items.a.rate=1/s")
	f.Add("body: {a: [1, {b: ~}], c: \"\\n\", d: !!str 1}\ntitle: |\n  a\n   b\n", "body.a.2=x: y")
	for _, c := range mistakes {
		f.Add(c.text, c.set)
	}
	f.Fuzz(func(t *testing.T, text, set string) {
		var sets []string
		if set != "" {
			sets = append(sets, set)
		}
		if _, _, err := load(text, sets...); err != nil {
			if !strings.HasPrefix(err.Error(), "f.yaml:") && !strings.HasPrefix(err.Error(), "--set") {
				t.Errorf("no place in %q", err)
			}
			return
		}
		if doc := mustLoad(t, text, sets...); doc.Body != nil && !json.Valid(doc.Body) {
			t.Errorf("%s is not JSON", doc.Body)
		}
	})
}
