package history

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// Records are drawn by reflection, so a field that the codec does not list fails this.
func TestTheCodecWritesWhatEncodingJSONDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, r := range []Record{
			{Publish: new(rapid.Make[Publish]().Draw(t, "publish"))},
			{Attempt: new(rapid.Make[Attempt]().Draw(t, "attempt"))},
		} {
			want, _ := json.Marshal(r)
			line, err := appendRecord(nil, &r)
			if err != nil || string(line) != string(want) {
				t.Fatalf("wrote %s, %v; want %s", line, err, want)
			}
			if back, err := parseRecord(line); err != nil || !cmp.Equal(back, r) {
				t.Fatalf("%s read back differently: %v %s", line, err, cmp.Diff(r, back))
			}
		}
	})
}

func FuzzTheCodecReadsWhatEncodingJSONDoes(f *testing.F) {
	for _, line := range []string{
		`{"publish":{"event":1,"scheduled":2,"sent":3,"answered":4,"outcome":"unknown","status":500,"id":"e","queued":true,"error":"no"}}`,
		`{"attempt":{"event":1,"endpoint":0,"arrived":3,"ended":4,"status":429,"fault":"drip","retry_after":5,"hung_up":true,"followed":true,"id":"e","signed":6,"signature":"wrong","payload":"missing"}}`,
		`{"attempt":{"event":01,"endpoint":0,"arrived":3,"ended":4}}`,
		`{"attempt":{"event":1,"endpoint":0,"arrived":9223372036854775808,"ended":4}}`,
		`{"attempt":{"event":1,"endpoint":0,"arrived":3,"ended":4,"id":"a\"}}`,
		`{"attempt": {"ended": 4, "event": -1, "newer": [1]}}`,
		`{"end":{"at":1,"ending":"drained"}}`, ``,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var want Record
		wantErr := json.Unmarshal(line, &want)
		got, err := parseRecord(line)
		if (err == nil) != (wantErr == nil) || err == nil && !cmp.Equal(got, want) {
			t.Fatalf("%s: %v, want %v: %s", line, err, wantErr, cmp.Diff(want, got))
		}
	})
}
