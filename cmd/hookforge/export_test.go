package main

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"os/exec"
	"testing"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

func exported(t *testing.T, args ...string) (metrics vegeta.Metrics) {
	t.Helper()
	out, err := exec.Command("hookforge", append([]string{"export", "--format", "vegeta"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	decode := vegeta.DecoderFor(bytes.NewReader(out))
	if decode == nil {
		t.Fatalf("vegeta cannot read %.200q", out)
	}
	defer metrics.Close()
	for {
		var result vegeta.Result
		if err := decode(&result); errors.Is(err, io.EOF) {
			return metrics
		} else if err != nil {
			t.Fatal(err)
		}
		// Its plot needs this order.
		if result.Seq != metrics.Requests || result.Timestamp.Before(metrics.Latest) {
			t.Fatalf("result %d is %+v", metrics.Requests, result)
		}
		metrics.Add(&result)
	}
}

func TestVegetaReadsAnExportAsTheReportDoes(t *testing.T) {
	r := newTrial(t, `
load: [{rate: 40/s, for: 1s}]
endpoints:
  - {name: all, count: 3, fanout: true, rules: [{attempts: 1, status: 500}]}
  - {name: picky, rules: [{status: 404}]}
  - {name: moved, rules: [{fault: redirect}]}
service: {max_attempts: 2, timeout: 30s, lease: 6s}
`)
	_, summary := r.start().finish()
	m := summary.Metrics
	publishes, deliveries := exported(t, r.dir), exported(t, r.dir, "--deliveries")
	if !maps.Equal(publishes.StatusCodes, map[string]int{"202": 40}) || math.Abs(publishes.Rate-40) > 2 {
		t.Errorf("publishes: %v at %v a second", publishes.StatusCodes, publishes.Rate)
	}
	if got, want := publishes.Latencies.Max.Seconds(), float64(m.Accept.Max); math.Abs(got-want) > want/100+1e-6 {
		t.Errorf("the slowest publish took %v, and the summary says %v", got, want)
	}
	if want := map[string]int{"200": m.Delivered, "404": m.Rejected, "0": m.Exhausted}; !maps.Equal(deliveries.StatusCodes, want) {
		t.Errorf("deliveries: %v, want %v", deliveries.StatusCodes, want)
	}
	if got, want := deliveries.Latencies.Max.Seconds(), float64(m.Latency.Max); got < want*0.99 || len(deliveries.Errors) != 2 {
		t.Errorf("the slowest delivery took %v, and the summary says %v; errors: %v", got, want, deliveries.Errors)
	}
}
