package harness

import "testing"

func TestTheLoadStopsBeforeTheDiskFills(t *testing.T) {
	var d disk
	for _, look := range []struct {
		freeMB int64
		want   bool
	}{{1000, false}, {900, false}, {700, true}, {699, false}, {100, true}, {100, false}, {15, true}, {15, true}, {5000, false}} {
		if got := d.aboutToFill(look.freeMB << 20); got != look.want {
			t.Errorf("with %d MB free: %v", look.freeMB, got)
		}
	}
}
