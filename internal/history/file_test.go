package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"
)

var sample = []Record{
	{Header: &Header{Format: Format, Run: "ab12", Planned: 3, Groups: []Group{{Name: "a", Count: 1, Weight: 1}}}},
	{Attempt: &Attempt{Event: 0, Arrived: 5, Ended: 6, Status: 200, ID: "msg_0"}},
	{Publish: &Publish{Event: 0, Answered: 7, Outcome: Accepted, ID: "evt_0"}},
	{Publish: &Publish{Event: 1, Outcome: Unknown, Error: "line one\nline <two>"}},
	{Attempt: &Attempt{Event: 1, ID: "msg_1"}},
	{Stall: &Stall{From: time.Second, To: 2 * time.Second}},
	{Repeat: &Repeat{At: time.Second}},
	{End: &End{At: 3 * time.Second, Ending: Drained}},
}

// writeSample flushes after each record, and returns how long the file was then.
func writeSample(t *testing.T) (path string, sizes []int) {
	path = filepath.Join(t.TempDir(), FileName)
	w, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range sample {
		err = errors.Join(err, w.Write(&r), w.Flush())
		written, _ := os.ReadFile(path)
		sizes = append(sizes, len(written))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return path, sizes
}

func readAll(path string) (records []Record, err error) {
	err = Read(path, func(r Record) error { records = append(records, r); return nil })
	return records, err
}

func TestAHistoryCutAtAnyByteKeepsAllThatWasFlushed(t *testing.T) {
	path, sizes := writeSample(t)
	whole, _ := os.ReadFile(path)
	for size := len(whole); size >= 0; size-- {
		if err := os.Truncate(path, int64(size)); err != nil {
			t.Fatal(err)
		}
		flushed := 0
		for flushed < len(sizes) && sizes[flushed] <= size {
			flushed++
		}
		records, err := readAll(path)
		if flushed == 0 {
			if err == nil || !strings.Contains(err.Error(), "ends before its header does") {
				t.Fatalf("%d bytes: %v", size, err)
			}
		} else if diff := cmp.Diff(sample[:flushed], records); err != nil || diff != "" {
			t.Fatalf("%d bytes: %v %s", size, err, diff)
		}
	}
}

func TestCreateReplacesNothing(t *testing.T) {
	path, _ := writeSample(t)
	if _, err := Create(path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
}

func TestReadNamesTheDamage(t *testing.T) {
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	compress := func(text string) []byte { return compressor.EncodeAll([]byte(text), nil) }
	const header = `{"header":{"format":1}}` + "\n"
	flipped := compress(header)
	flipped[len(flipped)-1] ^= 1
	for want, content := range map[string][]byte{
		"is not a history: invalid input":    []byte(header),
		"is not a history: CRC":              flipped,
		"line 1: a history has one header":   compress(`{"end":{}}` + "\n"),
		"line 2: a history has one header":   compress(header + header),
		"line 1: format 2 is not one":        compress(`{"header":{"format":2}}` + "\n"),
		"line 2: invalid character":          compress(header + "{oops}\n"),
		"line 2: json: cannot unmarshal str": compress(header + `{"publish":{"event":"one"}}` + "\n"),
		"exceeded max depth":                 compress(header + `{"newer":` + strings.Repeat("[", 20<<20) + "\n"),
		"token too long":                     compress(header + strings.Repeat(" ", maxLine+1)),
	} {
		path := filepath.Join(t.TempDir(), FileName)
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := readAll(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
}

func TestLookUpsByTheSendersIDs(t *testing.T) {
	path, _ := writeSample(t)
	for id, want := range map[string]int{"evt_0": 0, "msg_0": 0, "msg_1": 1, "evt_9": -1, "": -1} {
		if event, err := FindEvent(path, id); (err == nil) != (want >= 0) || err == nil && event != want {
			t.Errorf("%q: %d, %v", id, event, err)
		}
	}
}

func TestAnyRecordReadsBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, r := range []Record{{Publish: new(rapid.Make[Publish]().Draw(t, "publish"))}, {Attempt: new(rapid.Make[Attempt]().Draw(t, "attempt"))}} {
			line, _ := json.Marshal(r)
			if back, err := parseRecord(line); err != nil || !cmp.Equal(back, r) {
				t.Fatalf("%s read back differently: %v %s", line, err, cmp.Diff(r, back))
			}
		}
	})
}

func TestIDsThatAreNotTextStayApart(t *testing.T) {
	var lines [2][]byte
	for i, id := range []string{"a\xfe", "a\xff"} {
		r := Record{Attempt: &Attempt{ID: id}}
		r.MendIDs()
		lines[i], _ = json.Marshal(r)
	}
	if bytes.Equal(lines[0], lines[1]) {
		t.Errorf("both are written as %s", lines[0])
	}
}
