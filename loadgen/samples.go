package loadgen

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// The limits of all of a scenario's payload files together.
const (
	MaxFileBytes    = 256 << 20
	MaxFilePayloads = 1_000_000
)

var (
	errTooManySamples = fmt.Errorf("payload files hold at most %v and %d payloads in all", Size(MaxFileBytes), MaxFilePayloads)
	errLargeSample    = fmt.Errorf("a payload is at most %v", MaxSize)
)

// sample is a user's JSON object from just after its opening brace, as it follows the marker.
type sample []byte

// newSample takes valid JSON with no space around it.
func newSample(value []byte) (sample, error) {
	switch {
	case len(value) > int(MaxSize):
		return nil, errLargeSample
	case value[0] == '[':
		return nil, errors.New(`a payload must be a JSON object, to hold the marker: for one payload an element use jq -c '.[]', or wrap the array as {"items": [...]}`)
	case value[0] != '{':
		return nil, fmt.Errorf("a payload must be a JSON object, to hold the marker, and %.40q is not", value)
	case !utf8.Valid(value):
		return nil, errors.New("the payload is not UTF-8, as JSON must be: save it as UTF-8")
	case gjson.GetBytes(value, history.MarkerKey).Exists():
		return nil, fmt.Errorf("the payload already has a member %q, which is the marker's name: remove it", history.MarkerKey)
	}
	members := value[1:]
	if bytes.TrimSpace(members)[0] == '}' {
		return bytes.Clone(members), nil
	}
	return append([]byte{','}, members...), nil
}

func inlineSamples(texts []string) ([]sample, error) {
	samples := make([]sample, len(texts))
	for i, text := range texts {
		var value json.RawMessage
		err := json.Unmarshal([]byte(text), &value)
		if err != nil {
			err = fmt.Errorf("not valid JSON: %w", err)
		} else {
			samples[i], err = newSample(value)
		}
		if err != nil {
			return nil, yamlfile.At(fmt.Sprintf("inline.%d", i), err)
		}
	}
	return samples, nil
}

// sampleFiles reads payload files, once for all the groups that share a pattern.
type sampleFiles struct {
	dir          string
	loaded       map[string][]sample
	bytes, count int
}

func (f *sampleFiles) load(pattern string) ([]sample, error) {
	if samples, done := f.loaded[pattern]; done {
		return samples, nil
	}
	paths, err := matchFiles(f.dir, pattern)
	if err != nil {
		return nil, err
	}
	var samples []sample
	for _, path := range paths {
		err := readFile(path, func(text *textReader) error {
			more, err := f.read(text)
			samples = append(samples, more...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	f.loaded[pattern] = samples
	return samples, nil
}

// read takes one JSON value after another, which covers both JSON and JSON Lines.
func (f *sampleFiles) read(text *textReader) (samples []sample, err error) {
	var ahead bytes.Buffer // what has been read past the last value, to count lines in
	values, line := json.NewDecoder(io.TeeReader(text, &ahead)), 1
	lineAt := func(offset int) int { return line + bytes.Count(ahead.Bytes()[:offset], []byte("\n")) }
	for {
		text.allow(int(MaxSize)+1024, errLargeSample)
		var (
			value json.RawMessage
			next  sample
		)
		before := values.InputOffset()
		err := values.Decode(&value)
		start := lineAt(ahead.Len() - len(bytes.TrimLeft(ahead.Bytes(), " \t\r\n")))
		if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
			// A stream's offsets leave out the space between values, so parse this one again.
			if exact, is := errors.AsType[*json.SyntaxError](json.Unmarshal(ahead.Bytes(), &value)); is {
				start = lineAt(int(exact.Offset) - 1)
			}
			return nil, lineError(start, "not valid JSON: %w", err)
		}
		switch {
		case errors.Is(err, io.EOF) && samples == nil:
			return nil, errors.New("the file holds no payload")
		case errors.Is(err, io.EOF):
			return samples, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			err = errors.New("the JSON that starts here is cut short")
		case err == nil:
			next, err = newSample(value)
		}
		if f.bytes, f.count = f.bytes+len(next), f.count+1; f.bytes > MaxFileBytes || f.count > MaxFilePayloads {
			err = errTooManySamples
		}
		if err != nil {
			return nil, lineError(start, "%w", err)
		}
		samples = append(samples, next)
		used := int(values.InputOffset() - before)
		line = lineAt(used)
		ahead.Next(used)
	}
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// EscapeGlob makes a folder's name safe to put before a Payload's Files.
func EscapeGlob(dir string) string { return globEscaper.Replace(dir) }

// matchFiles lists the files that a pattern matches, by name. As in a shell, a
// wildcard leaves out hidden files.
func matchFiles(dir, pattern string) ([]string, error) {
	if strings.Contains(pattern, "**") {
		return nil, fmt.Errorf("payload files %q: ** does not search folders; write */ for each level", pattern)
	}
	whole := resolve(dir, pattern)
	if info, err := os.Stat(whole); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name its payload files, as in %s", whole, filepath.Join(pattern, "*.json"))
	} else if err == nil {
		return []string{whole}, nil
	}
	matches, err := filepath.Glob(resolve(EscapeGlob(dir), pattern))
	if err != nil {
		return nil, fmt.Errorf("payload files %q: %w", pattern, err)
	}
	hidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	matches = slices.DeleteFunc(matches, func(path string) bool {
		info, err := os.Stat(path)
		return hidden(path) && !hidden(pattern) || err == nil && info.IsDir()
	})
	if len(matches) == 0 {
		return nil, fmt.Errorf("no payload file matches %s", whole)
	}
	return matches, nil
}
