package capacity

import (
	"fmt"

	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/sizing"
)

// Basis says how far a figure can be trusted.
type Basis string

const (
	Measured     Basis = "measured"
	Extrapolated Basis = "extrapolated"
)

// Figure is one finding, written for people.
type Figure struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Note  string `json:"note"`
	Basis Basis  `json:"basis"`
}

func (q Question) figures(r Result, in setting) (figures []Figure) {
	add := func(basis Basis, name, value, note string, args ...any) {
		figures = append(figures, Figure{name, value, fmt.Sprintf(note, args...), basis})
	}
	s := r.best
	add(Measured, "Highest rate", r.rateText(), "events, held for %s", format.Seconds(s.Lead+s.Window))
	if r.MaxAttemptRate > 1.01*r.MaxRate {
		add(Measured, "Attempts", format.Rate(r.MaxAttemptRate), "for %s deliveries", format.Rate(r.MaxDeliveryRate))
	}
	if s.Latency != nil {
		add(Measured, "Latency p99", format.Seconds(s.Latency.P99), "at that rate; p50 %s", format.Seconds(s.Latency.P50))
	}
	if r.Knee > 0 {
		add(Measured, "Knee", format.Rate(r.Knee), "above it, latency climbs")
	}
	if s.Sender != nil {
		add(Measured, "Sender's CPU", format.Number(s.Sender.Cores)+" cores", "%s a delivery", format.Seconds(s.Sender.Cores/s.OfferedRate))
		add(Measured, "Sender's memory", format.Bytes(s.Sender.PeakMemory), "at its peak, on %s", in.count(in.replicas))
	}
	if r.RequestsPerDelivery != nil {
		add(Measured, "SQS requests", format.Number(*r.RequestsPerDelivery), "a delivery, at that rate")
		add(Extrapolated, "SQS cost", sizing.Dollars(*r.DollarsPerMillion), "a million deliveries, at $%s a million requests", priceText(q.Price))
	}
	if r.ReplicasNeeded > 0 {
		name, provided := "Replicas needed", sizing.WithHeadroom(float64(q.Need), q.Headroom)
		if in.external {
			name = "Deployments needed"
		}
		basis, note := Extrapolated, ", if each adds as much as those measured"
		if r.ReplicasNeeded == r.Replicas {
			basis, note = Measured, ""
		}
		add(basis, name, format.Count(r.ReplicasNeeded), "for %s plus %v, or %s%s", format.Rate(float64(q.Need)), q.Headroom, format.Rate(provided), note)
	}
	return figures
}

func (c Ceiling) rateText() string {
	switch {
	case c.MaxRate == 0:
		return "none"
	case c.LowerBound:
		return "≥ " + format.Rate(c.MaxRate)
	default:
		return format.Rate(c.MaxRate)
	}
}

// priceText shows cents, and any digits after them.
func priceText(p sizing.Price) string {
	if cents := fmt.Sprintf("%.2f", float64(p)); len(cents) >= len(fmt.Sprint(float64(p))) {
		return cents
	}
	return fmt.Sprint(float64(p))
}
