package sizing

import (
	"testing"

	"github.com/hookforge/hookforge/internal/units"
)

func TestReplicas(t *testing.T) {
	for _, c := range []struct {
		need           float64
		headroom       units.Share
		measured       float64
		replicas, want int
	}{{5000, 0.3, 2000, 1, 4}, {5000, 0.3, 2000, 2, 7}, {1000, 0.1, 1100, 1, 1}, {3000, 0.1, 1100, 1, 3}, {1101, 0, 1100, 1, 2}, {1, 0, 9000, 4, 1}} {
		if got := Replicas(c.need, c.headroom, c.measured, c.replicas); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestPrice(t *testing.T) {
	for text, want := range map[string]string{"0.40": "$1.20", "$0.5": "$1.50", "0": "$0.00", "0.001": "<$0.01", "0,40": "", "-1": "", "NaN": "", "Inf": ""} {
		var p Price
		if err := p.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && Dollars(p.Of(3e6)) != want {
			t.Errorf("%q: got %v and %v, want %q", text, p, err, want)
		}
	}
}
