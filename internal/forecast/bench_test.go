package forecast_test

import "testing"

func BenchmarkBlackFriday(b *testing.B) {
	o := load(b, "black-friday")
	for b.Loop() {
		predict(b, o)
	}
}
