package totals

import (
	"math"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Percentiles summarise a distribution of times.
type Percentiles struct {
	P50  Seconds `json:"p50"`
	P90  Seconds `json:"p90"`
	P99  Seconds `json:"p99"`
	P999 Seconds `json:"p999"`
	Max  Seconds `json:"max"`
}

// Quantile says that Percent of the samples took at most Time.
type Quantile struct {
	Percent float64 `json:"percent"`
	Time    Seconds `json:"time"`
}

const longestTime = 400 * 24 * time.Hour

// exactSamples is how many a histogram keeps as they are. Up to there that
// takes less memory than buckets, which matters when there are many groups.
const exactSamples = 2048

type histogram struct {
	digits  int
	samples []time.Duration
	buckets *hdrhistogram.Histogram
	max     time.Duration
}

func (h *histogram) add(d time.Duration) {
	d = min(max(d, 0), longestTime)
	h.max = max(h.max, d)
	switch {
	case h.buckets != nil:
		_ = h.buckets.RecordValue(d.Microseconds()) // it fails only out of range
	case len(h.samples) < exactSamples:
		h.samples = append(h.samples, d)
	default:
		h.useBuckets()
		h.add(d)
	}
}

func (h *histogram) merge(other *histogram) {
	h.digits = max(h.digits, other.digits)
	if other.buckets != nil {
		h.useBuckets()
		h.buckets.Merge(other.buckets)
	}
	for _, sample := range other.samples {
		h.add(sample)
	}
	h.max = max(h.max, other.max)
}

func (h *histogram) useBuckets() {
	if h.buckets == nil {
		h.buckets = hdrhistogram.New(1, longestTime.Microseconds(), h.digits)
		for _, sample := range h.samples {
			h.add(sample)
		}
		h.samples = nil
	}
}

func (h *histogram) empty() bool { return h.buckets == nil && h.samples == nil }

// at is the least time that at least percent of the samples stayed within.
func (h *histogram) at(percent float64) Seconds {
	if h.buckets != nil {
		return InSeconds(min(time.Duration(h.buckets.ValueAtPercentile(percent))*time.Microsecond, h.max))
	}
	slices.Sort(h.samples)
	perMille := int(math.Round(percent * 10))
	return InSeconds(h.samples[(perMille*len(h.samples)+999)/1000-1])
}

func (h *histogram) percentiles() *Percentiles {
	if h.empty() {
		return nil
	}
	return &Percentiles{P50: h.at(50), P90: h.at(90), P99: h.at(99), P999: h.at(99.9), Max: InSeconds(h.max)}
}

var curvePercents = []float64{1, 10, 20, 30, 40, 50, 60, 70, 75, 80, 85, 90, 92.5, 95, 96, 97, 98, 98.5, 99, 99.3, 99.5, 99.7, 99.8, 99.9}

func (h *histogram) curve() (curve []Quantile) {
	if h.empty() {
		return nil
	}
	for _, percent := range curvePercents {
		curve = append(curve, Quantile{percent, h.at(percent)})
	}
	return curve
}
