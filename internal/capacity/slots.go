package capacity

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// occupancy is the attempts that were open at some endpoints.
type occupancy struct{ starts, ends []time.Duration }

func (o *occupancy) add(a *history.Attempt) {
	o.starts, o.ends = append(o.starts, a.Arrived), append(o.ends, a.Ended)
}

// pinnedAt is the number of open attempts that the sender kept running into, or 0.
// Under any other limit the number wanders, and seldom comes near its peak.
func (o *occupancy) pinnedAt(window span) int {
	slices.Sort(o.starts)
	slices.Sort(o.ends)
	timeAt := make([]time.Duration, 1) // by the number open
	open, since := 0, window.from
	for starts, ends := o.starts, o.ends; len(ends) > 0; {
		at, change := ends[0], -1
		if len(starts) > 0 && (starts[0] < at || open == 0) {
			at, change, starts = starts[0], 1, starts[1:]
		} else {
			ends = ends[1:]
		}
		if lasted := (span{since, at}).overlap(window); lasted > 0 {
			timeAt = append(timeAt, make([]time.Duration, max(open+1-len(timeAt), 0))...)
			timeAt[open] += lasted
		}
		open, since = open+change, at
	}

	peak := len(timeAt) - 1
	var busy, nearPeak float64 // the mean number open, and a share of the window
	for open, lasted := range timeAt {
		share := window.perSecond(lasted.Seconds())
		if busy += share * float64(open); float64(open) >= 0.95*float64(peak) {
			nearPeak += share
		}
	}
	if busy < 0.7*float64(peak) || nearPeak < 0.25 {
		return 0
	}
	return peak
}
