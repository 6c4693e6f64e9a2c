package delivery

import (
	"testing"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

func TestACrowdIsNeitherStarvedNorGivenEverySlot(t *testing.T) {
	for name, test := range map[string]struct {
		others      int  // slots that other endpoints keep busy
		hangs       bool // or else its jobs end within a round
		least, most int  // jobs in fifty rounds
	}{
		"alone":                     {0, false, 50 * 900, 50 * 900},
		"beside slow ones":          {950, false, 50 * 25, 50 * 25},
		"hanging":                   {0, true, 900, 950},
		"hanging, beside slow ones": {950, true, 25, 25},
	} {
		p, slots, now, total := pace{lease: 10 * time.Second}, policy.Slots{Concurrency: 1000, Running: test.others}, time.Now(), 0
		for range 50 {
			room := p.room(slots, now)
			if total, now = total+room, now.Add(policy.RefillEvery); test.hangs {
				slots.Running += room
			}
		}
		if total < test.least || total > test.most {
			t.Errorf("%s: %d jobs", name, total)
		}
	}
}
