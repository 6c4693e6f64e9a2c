package totals

import (
	"testing"
	"time"
)

func TestPercentilesAreWithinATenthOfAPercent(t *testing.T) {
	for _, samples := range []int{1000, 100_000} {
		h, other := histogram{digits: 3}, histogram{digits: 3}
		for i := samples; i > 0; i-- {
			[]*histogram{&h, &other, &other}[i%3].add(time.Second * time.Duration(i) / time.Duration(samples))
		}
		h.merge(&other)
		p := h.percentiles()
		for want, got := range map[Seconds]Seconds{0.5: p.P50, 0.9: p.P90, 0.99: p.P99, 0.999: p.P999, 1: p.Max} {
			if got < want || got > want*1.001 {
				t.Errorf("of %d samples: got %v, want %v", samples, got, want)
			}
		}
	}
}
