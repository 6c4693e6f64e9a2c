package loadgen

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/history"
)

var oneGroup = NewLayout([]Group{{Count: 1, Weight: 1}})

func TestGeneratedPayloads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := rapid.StringMatching(`[a-z0-9]{1,27}`).Draw(t, "run")
		size := Size(rapid.IntRange(int(MinSize), 5000).Draw(t, "size"))
		event := rapid.IntRange(Canary, MaxEvents-1).Draw(t, "event")
		config := PayloadConfig{Run: run, Default: Payload{Size: &size}, Layout: oneGroup}
		payloads := must(NewPayloads(config))(t)

		body := payloads.Append([]byte("kept"), event)[len("kept"):]
		var this, next struct{ Data string }
		if err := json.Unmarshal(body, &this); err != nil || len(body) != int(size) || payloads.Largest() != int(size) {
			t.Fatalf("%s has %d bytes: %v", body, len(body), err)
		}
		if found, ok := history.FindMarker(body, run); !ok || found != event {
			t.Fatalf("%s has the marker of %d", body, found)
		}
		if again := must(NewPayloads(config))(t).Append(nil, event); string(again) != string(body) {
			t.Fatalf("%s came again as %s", body, again)
		}
		if err := json.Unmarshal(payloads.Append(nil, event+1), &next); err != nil || len(this.Data) > 5 && next == this {
			t.Fatalf("the next event has the same data, %s: %v", next.Data, err)
		}
	})
}

func TestGroupsTakeTheirOwnPayloadsInTurn(t *testing.T) {
	payloads := must(NewPayloads(PayloadConfig{
		Run: "r", Layout: NewLayout(twoGroups),
		Default: Payload{Inline: []string{` { } `, `{"n": 12345678901234567890.10, "s": "<b>é\u00e9"}`}},
		Groups:  []*Payload{nil, {Inline: []string{`{"in":{"hookforge":1}}`}}},
	}))(t)
	for event, want := range map[int]string{
		Canary: `{"hookforge":"r-canary" }`,
		0:      `{"hookforge":"r-0" }`,
		1:      `{"hookforge":"r-1","in":{"hookforge":1}}`,
		2:      `{"hookforge":"r-2","n": 12345678901234567890.10, "s": "<b>é\u00e9"}`,
		4:      `{"hookforge":"r-4" }`,
	} {
		if got := payloads.Append(nil, event); string(got) != want || len(got) > payloads.Largest() {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPayloadFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my [old] scenarios")
	if err := os.MkdirAll(filepath.Join(dir, "folder.json"), 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, dir, "a b.json", "\ufeff{\r\n  \"a\": 1.0\r\n}\r\n")
	writeFile(t, dir, "c.jsonl", "{\"c\":1}\r\n\r\n{\"c\":2}")
	writeFile(t, dir, "d.json", utf16(`{"d":"é"}`))
	writeFile(t, dir, "._a b.json", "\x00")
	payloads := must(NewPayloads(PayloadConfig{Run: "r", Dir: dir, Default: Payload{Files: "*.json*"}, Layout: oneGroup}))(t)
	for event, want := range []string{
		"{\"hookforge\":\"r-0\",\r\n  \"a\": 1.0\r\n}", `{"hookforge":"r-1","c":1}`, `{"hookforge":"r-2","c":2}`, `{"hookforge":"r-3","d":"é"}`,
	} {
		if got := payloads.Append(nil, event); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadPayloadFilesAreRefused(t *testing.T) {
	dir := t.TempDir()
	load := func(pattern string) error {
		_, err := NewPayloads(PayloadConfig{Run: "r", Dir: dir, Default: Payload{Files: pattern}, Layout: oneGroup})
		return err
	}
	for text, want := range map[string]string{
		"\n\n":                          "p.json: the file holds no payload",
		"{}\n\n[{}]":                    "p.json: line 3: a payload must be a JSON object",
		"{}\n7":                         `line 2: a payload must be a JSON object, to hold the marker, and "7" is not`,
		"{}\n\n{\n\"a\":1,\n}\n{}":      "line 5: not valid JSON",
		"{}\n{\"a\":\n":                 "line 2: the JSON that starts here is cut short",
		`{"hook\u0066orge":"x"}`:        `already has a member "hookforge"`,
		"{\"a\":\"caf\xe9\"}":           "not UTF-8",
		strings.Repeat(`{"a":`, 20_000): "exceeded max depth",

		`{"a":"` + strings.Repeat("x", 9<<20): "at most 8MB",
	} {
		writeFile(t, dir, "p.json", text)
		wantError(t, load("p.json"), want)
	}
	wantError(t, load("*.jsn"), "no payload file matches")
	wantError(t, load("."), "is a folder")
	wantError(t, load("**/*.json"), "write */ for each level")
}

func TestAppendDoesNotAllocate(t *testing.T) {
	payloads := must(NewPayloads(PayloadConfig{Run: "r", Layout: NewLayout(twoGroups), Groups: []*Payload{{Inline: []string{"{}"}}}}))(t)
	buffer := make([]byte, 0, 2*payloads.Largest())
	if n := testing.AllocsPerRun(10, func() { payloads.Append(payloads.Append(buffer, 1000), 1001) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// Whatever a file holds, each payload that comes of it is JSON with its marker.
func FuzzPayloadFile(f *testing.F) {
	for _, seed := range []string{"{}", "\ufeff{ \"a\": [1] }\n{\n}", "{}\n{\"a\",", "[]", utf16("{}")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		samples, err := new(sampleFiles).read(newTextReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		payloads := Payloads{run: "r", layout: oneGroup, groups: []source{{samples: samples}}}
		for event := range samples {
			body := payloads.Append(nil, event)
			if found, ok := history.FindMarker(body, "r"); !json.Valid(body) || !ok || found != event {
				t.Fatalf("event %d is %s", event, body)
			}
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	payloads := must(NewPayloads(PayloadConfig{Run: "k3x9q2ab", Layout: NewLayout(twoGroups)}))(b)
	var buffer []byte
	for event := 0; b.Loop(); event++ {
		buffer = payloads.Append(buffer[:0], event)
	}
}
