package loadgen

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/history"
)

var twoGroups = []Group{{Name: "shops", Count: 2, Weight: 1}, {Name: "banks", Count: 3, Weight: 1, Fanout: true}}

func writeFile(t fataler, dir, name, text string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// replayed gives each event's time, group and size. Without phases, the load is the log alone.
func replayed(t fataler, dir, log string, load ...Phase) (events []string, err error) {
	writeFile(t, dir, "my log", log)
	if load == nil {
		load = []Phase{{Replay: "my log"}}
	}
	s, err := NewSchedule(load, Even, 1, dir)
	if err != nil {
		return nil, err
	}
	header := history.Header{Groups: twoGroups}
	if header.Routes, err = s.Routes(twoGroups); err != nil {
		return nil, err
	}
	layout := header.Layout()
	payloads := must(NewPayloads(PayloadConfig{Run: "r", Layout: layout, Schedule: s}))(t)
	for event, at := range s.All() {
		events = append(events, fmt.Sprint(at, " ", twoGroups[layout.Route(event).Group].Name, " ", len(payloads.Append(nil, event))))
	}
	return events, nil
}

const cleanLog = "time,group,size\n0,banks,100\n0.5,banks,2048\n2,shops,300\n"

var sameLogs = map[string]string{
	"clean":          cleanLog,
	"BOM":            "\ufeff" + cleanLog,
	"UTF-16":         utf16(cleanLog),
	"CRLF":           strings.ReplaceAll(cleanLog, "\n", "\r\n"),
	"CR":             strings.ReplaceAll(cleanLog, "\n", "\r"),
	"tabs":           "note\ttime\tgroup\tsize\n\t0\tbanks\t100\n\t0.5\tbanks\t2048\nx\t2\tshops\t300",
	"semicolons":     "sep=;\nTime;Group;Size\n0;banks;100,0\n0,5;banks;2 048\n2,000;shops;300\n",
	"titles":         "Traffic, by time\nDate,2024-01-31\n\n" + cleanLog,
	"empty rows":     strings.ReplaceAll(cleanLog, "\n", "\n\n,,\n  \n"),
	"comments":       "# exported\n# time,group,size\n0,banks,100\n# a gap\n0.5,banks,2048\n2,shops,300\n",
	"joined":         strings.Replace(cleanLog, "2,shops", "time,group,size\n2,shops", 1),
	"spelling":       ` "Size (bytes)", GROUP , Offset_ms` + "\n100.0, Banks ,0\n\"2,048\",BANKS,500\n300 B,shops,2000,\n",
	"quoted newline": "time,note,group,size\n0,\"a\nb\",banks,100\n500ms,,banks,2KB\n2s,,shops,300\n",
	"out of order":   "time,group,size\n2,shops,300\n0,banks,100\n0.5,banks,2048\n",
	"date and time":  "date,time,group,size\n2024-01-31,23:59:59,banks,100\n2024-01-31,23:59:59.5,banks,2048\n2024-02-01,0:00:01,shops,300\n",
	"JSON Lines": `{"ts":1706693400000000001,"group":"banks","size":100,"other":{"time":9}}` + "\n\n" +
		`{"Size":"2048","TS":1706693400500000001,"group":"b\u0061nks"}` + "\r\n" +
		`{"ts":"2024-01-31T09:30:02.000000001Z","group":"shops","size":300}`,
}

func TestLogsAsPeopleSaveThem(t *testing.T) {
	want := []string{"0s banks 100", "500ms banks 2048", "2s shops 300"}
	for name, log := range sameLogs {
		if got, err := replayed(t, t.TempDir(), log); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestReplayAmongOtherPhases(t *testing.T) {
	log := "time,group,size\n100,banks,0\n110,,-\n120,banks\n130,-,70\n"
	got := must(replayed(t, t.TempDir(), log, Phase{Burst: 1}, Phase{Pause: 1e9}, Phase{Replay: "my log", Speed: new(10.0)}, Phase{Burst: 1}))(t)
	want := []string{"0s shops 1024", "1s banks 64", "2s banks 1024", "3s banks 1024", "4s shops 70", "4s banks 1024"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLogOfOnlyTimes(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "log", "[31/Jan/2024:09:30:00 +0000]\n[31/Jan/2024:09:30:03 +0000]\n[31/Jan/2024:09:30:03 +0000]\n")
	s := must(NewSchedule([]Phase{{Replay: "log"}}, Poisson, 1, dir))(t)
	if got := timesOf(s); !slices.Equal(got, []time.Duration{0, 3e9, 3e9}) || s.Duration() != 3e9 || s.PeakRate() != 2 {
		t.Errorf("got %v in %v, peak %v", got, s.Duration(), s.PeakRate())
	}
	if routes := must(s.Routes(twoGroups))(t); routes != nil {
		t.Errorf("a log without groups gave routes %v", routes)
	}
}

var badLogs = map[string]string{
	"":                                     "found no header",
	"latency\n12\n15\n":                    "found no header",
	"time\n":                               "no events",
	"title\n\ntime,group\n0,shops\n1,bnks": `my log: line 5: unknown group "bnks": did you mean "banks"`,
	"time\n0\n#DIV/0!\n":                   `line 3: the time "#DIV/0!"`,
	"time,size\n,5\n":                      "line 2: the time \"\" is empty",
	"time,size\n0,5,100\n":                 "line 2: 3 cells, but the header has 2",
	"time,size\n0,1.500\n":                 "ambiguous",
	"time,size\n0,-4\n":                    "negative",
	"time,size\n0,9000000\n":               "over the limit of 8MB",
	"time,note\n0,\"open\n1,x\n":           "line 2: extraneous or missing \"",
	"ts,created_at\n1,2\n":                 `line 1: both "ts" and "created_at" could be the time`,
	"time,ts\n0.02,2024-01-31 09:30:00\n":  "line 2: both",
	"time\n1706693400\n5\n":                "line 3: the time \"5\" is an offset, but",
	"time\n2024-01-31 9:30\n1706693400\n":  "write them all one way",
	"time\n1706693400\n1006693400\n":       "line 2: this row comes over 366 days after line 3",
	"time\n0,5\n1.200\n":                   "ambiguous",
	"[\n{\"time\": 1}\n]":                  "JSON array",
	"e\":1}\n{\"time\":2}":                 "line 2: JSON Lines start here",
	"{\"time\":1}\n{\"time\":2":            "line 2: \"{\\\"time\\\":2\" is not a whole JSON object",
	"{\"time\":1}\n{}":                     `line 2: this row has no "time"`,
	"\x1f\x8b\x08\x00":                     "not text",
}

func TestBadLogsAreRefused(t *testing.T) {
	for log, want := range badLogs {
		_, err := replayed(t, t.TempDir(), log)
		wantError(t, err, want)
	}
	for _, start := range []string{"", "time\n\"", "{\"time\":1}\n"} {
		_, err := replayed(t, t.TempDir(), start+strings.Repeat("x", 2*MaxRow))
		wantError(t, err, "at most 1 MB")
	}
}

func TestReorderWindow(t *testing.T) {
	// The earliest row comes after so many others.
	read := func(others int) (*Schedule, error) {
		dir := t.TempDir()
		writeFile(t, dir, "log", "time\n"+strings.Repeat("1\n", others)+"0\n")
		return NewSchedule([]Phase{{Replay: "log"}}, Even, 1, dir)
	}
	if s := must(read(ReorderWindow))(t); s.Count() != ReorderWindow+1 || timesOf(s)[1] != time.Second {
		t.Error("a row inside the window was not moved to the front")
	}
	_, err := read(2 * ReorderWindow)
	wantError(t, err, fmt.Sprintf("line %d: this row is earlier than line", 2*ReorderWindow+2))
}

func TestReplaySortsStably(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.IntRange(0, 20), 1, 60).Draw(t, "times")
		log, want := "time,group,size\n", []string{}
		for i, at := range times {
			log += fmt.Sprintf("%d,%s,%d\n", at, twoGroups[i%2].Name, 100+i)
		}
		for at := range 21 {
			for i := range times {
				if times[i] == at {
					want = append(want, fmt.Sprintf("%ds %s %d", at-slices.Min(times), twoGroups[i%2].Name, 100+i))
				}
			}
		}
		if diff := cmp.Diff(want, must(replayed(t, dir, log))(t)); diff != "" {
			t.Fatal(diff)
		}
	})
}

// A layout with routes gives the same answers as counting, in the list and past it.
func TestLayoutWithRoutes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SliceOfN(rapid.Uint16Range(0, 1), 1, 9).Draw(t, "pattern")
		listed := rapid.SampledFrom([]int{0, 1, 50, 4095, 4096, 4097, 8200}).Draw(t, "listed")
		routes := slices.Repeat(pattern, listed)[:listed]
		layout := NewLayout(twoGroups).WithRoutes(routes)
		counts, deliveries := make([]int, 2), 0
		for event := range listed + 5 {
			topic := layout.Route(event)
			delivery, isFor := layout.Delivery(event, topic.FirstEndpoint)
			switch {
			case event < listed && topic.Group != int(routes[event]),
				layout.Rank(event) != counts[topic.Group],
				topic.Group == 0 && topic.Index != counts[0]%2,
				layout.Deliveries(event) != deliveries, delivery != deliveries, !isFor,
				(event%1024 < 2 || event >= listed-1) && !slices.Equal(layout.GroupEvents(event), counts):
				t.Fatalf("event %d goes to %+v, after %v events and %d deliveries", event, topic, counts, deliveries)
			}
			counts[topic.Group]++
			deliveries += topic.Endpoints
		}
	})
}

// Any log gives an error, or events that are in order and within the limits.
func FuzzLog(f *testing.F) {
	for _, log := range sameLogs {
		f.Add(log)
	}
	for log := range badLogs {
		f.Add(log)
	}
	f.Fuzz(func(t *testing.T, text string) {
		log := &replay{}
		sorter := rowSorter{log: log, speed: 1, room: 1000, numbers: map[string]uint16{"": 0}}
		if sorter.read(newTextReader(strings.NewReader(text))) != nil {
			return
		}
		times := timesOf(&Schedule{stretches: []stretch{log.stretch()}, count: log.count})
		badSize := func(size uint32) bool { return size != 0 && (Size(size) < MinSize || Size(size) > MaxSize) }
		if times[0] != 0 || !slices.IsSorted(times) || log.length > MaxDuration || slices.ContainsFunc(log.sizes, badSize) {
			t.Fatalf("times %v, sizes %v", times, log.sizes)
		}
	})
}

func BenchmarkReplay(b *testing.B) {
	for name, format := range map[string][2]string{
		"csv":   {"time,group,size\n", "%s,shops,512\n"},
		"jsonl": {"", `{"time":"%s","group":"shops","size":512}` + "\n"},
	} {
		b.Run(name, func(b *testing.B) {
			dir, log := b.TempDir(), []byte(format[0])
			for i := range b.N {
				log = fmt.Appendf(log, format[1], time.UnixMilli(1706693400000+int64(i)).UTC().Format(time.RFC3339Nano))
			}
			writeFile(b, dir, "log", string(log))
			b.ResetTimer()
			must(NewSchedule([]Phase{{Replay: "log"}}, Even, 1, dir))(b)
		})
	}
}
