package check_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// format1 holds every kind of record. Run folders must open in every later release, so it is never written again.
const format1 = "testdata/format-1.jsonl.zst"

func TestAFormat1HistoryIsStillJudgedAlike(t *testing.T) {
	l := must(check.Read(format1))
	result := l.Result()
	want := ledger.Counts{Planned: 4, Accepted: 3, Declined: 1, Deliveries: 3, Delivered: 2, Exhausted: 1, DLQ: new(1), Attempts: 8}
	// The first release passed it, although its kill fell between two requests.
	if diff := cmp.Diff(want, result.All.Counts); diff != "" || len(result.Reasons) != 1 || !strings.Contains(result.Reasons[0], "met no open request") {
		t.Errorf("%s %q %s", result.Verdict, result.Reasons, diff)
	}
	for _, c := range result.Checks {
		if excused := map[string]int{"accepts": 1, "success-is-final": 1}[c.Name]; c.Verdict != check.Pass || c.Excused != excused {
			t.Errorf("%+v", c)
		}
	}
	if result.All.Latency.Max != 3.1 || *result.All.SQSRequests != 21 || len(l.Notes) != 1 || len(l.Stalls()) != 1 || len(result.Expectations) != 2 {
		t.Errorf("%+v", result)
	}
}

func save(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), history.FileName)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAHistoryCutShortIsInconclusive(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		w := randomWorld(seed)
		path := filepath.Join(t.TempDir(), history.FileName)
		file := must(history.Create(path))
		for i, r := range append([]history.Record{{Header: w.header}}, w.run()...) {
			r.Upgrade()
			if must(0, file.Write(&r)); i%10 == 0 {
				must(0, file.Flush())
			}
		}
		must(0, file.Close())

		const headerSize, checksumSize = 1000, 8
		for size := must(os.Stat(path)).Size() - checksumSize; size > headerSize; size -= 1 + w.Int64N(1000) {
			must(0, os.Truncate(path, size))
			if result := must(check.Read(path)).Result(); result.Verdict != check.Inconclusive || !strings.Contains(result.Reasons[0], "ends early") {
				t.Fatalf("seed %d, %d bytes: %s %q", seed, size, result.Verdict, result.Reasons)
			}
		}
	}
}

var (
	compressor   = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)))
	decompressor = must(zstd.NewReader(nil))
)

func format1Lines() []byte { return must(decompressor.DecodeAll(must(os.ReadFile(format1)), nil)) }

func TestADamagedHeaderIsRefused(t *testing.T) {
	for damage, want := range map[[2]string]string{
		{`"count":1`, `"count":0`}:                   "has count 0",
		{`"count":1`, `"count":4000000000`}:          "has count 4000000000",
		{`"weight":1`, `"weight":4000000000`}:        "weight 4000000000",
		{`"planned":4`, `"planned":-4`}:              "plans -4 events",
		{`"planned":4`, `"planned":1`}:               "is not among the 1 planned",
		{`"planned":4`, `"planned":4,"routes":[7]`}:  "routed to group 7",
		{`"groups":[`, `"groups":[],"not groups":[`}: "has 0 groups",
	} {
		lines := bytes.Replace(format1Lines(), []byte(damage[0]), []byte(damage[1]), 1)
		if _, err := check.Read(save(t, compressor.EncodeAll(lines, nil))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", damage[1], err, want)
		}
	}
}

// judgeIfReadable does all that a report does with a history.
func judgeIfReadable(t *testing.T, content []byte) {
	l, err := check.Read(save(t, content))
	if err != nil {
		return
	}
	result := l.Result()
	l.Find(0)
	if _, err := json.Marshal([]any{result.All, result.Groups, result.Checks, result.Series, l.Live()}); err != nil {
		t.Fatal(err)
	}
	if m := result.All; m.Deliveries != m.Delivered+m.Rejected+m.Exhausted+m.Lost+m.Pending || l.End == nil && result.Verdict == check.Pass {
		t.Fatalf("%+v", result)
	}
}

func TestNoNumberInAHistoryCausesAPanic(t *testing.T) {
	t.Parallel()
	lines := format1Lines()
	for at := range lines {
		if lines[at] != ':' && lines[at] != '[' || lines[at+1]-'0' > 9 {
			continue
		}
		for _, number := range []string{"0", "-1", "9223372036854775807", "-9223372036854775808", "900000000000000000"} {
			damaged := string(lines[:at+1]) + number + strings.TrimLeft(string(lines[at+1:]), "0123456789")
			judgeIfReadable(t, compressor.EncodeAll([]byte(damaged), nil))
		}
	}
}

func FuzzHistoryLines(f *testing.F) {
	f.Add(format1Lines())
	f.Add(bytes.ReplaceAll(format1Lines(), []byte(`"count":1`), []byte(`"count":2,"fanout":true`)))
	f.Add(bytes.Replace(format1Lines(), []byte(`"planned"`), []byte(`"forecast":{"scale":1e308},"planned"`), 1))
	f.Fuzz(func(t *testing.T, lines []byte) { judgeIfReadable(t, compressor.EncodeAll(lines, nil)) })
}

func FuzzHistoryFile(f *testing.F) {
	f.Add(must(os.ReadFile(format1)))
	f.Fuzz(judgeIfReadable)
}
