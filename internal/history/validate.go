package history

import (
	"fmt"
	"slices"
	"time"
)

// Bounds far above a scenario's own limits, so that a damaged header cannot ask for all memory.
const (
	mostEndpoints = 1_000_000
	mostWeight    = 2_000_000
	mostGroups    = 10_000
	mostEvents    = 1<<32 - 2
)

// LongestTime is beyond every time in a history, and small enough that a few can be added up.
const LongestTime = 30 * 365 * 24 * time.Hour

// Validate refuses a header from which no Layout can be built.
func (h *Header) Validate() error {
	if len(h.Groups) == 0 || len(h.Groups) > mostGroups {
		return fmt.Errorf("the header has %d groups", len(h.Groups))
	}
	if h.Planned < 0 || h.Planned > mostEvents {
		return fmt.Errorf("the header plans %d events", h.Planned)
	}
	if h.Forecast != nil && h.Forecast.Scale > mostEvents {
		return fmt.Errorf("the forecast has scale %g", h.Forecast.Scale)
	}
	endpoints, weight := 0, 0
	for _, g := range h.Groups {
		if g.Count < 1 || g.Weight < 1 || g.Count > mostEndpoints-endpoints || g.Weight > mostWeight-weight {
			return fmt.Errorf("group %q has count %d and weight %d", g.Name, g.Count, g.Weight)
		}
		endpoints, weight = endpoints+g.Count, weight+g.Weight
	}
	if i := slices.IndexFunc(h.Routes, func(group uint16) bool { return int(group) >= len(h.Groups) }); i >= 0 {
		return fmt.Errorf("event %d is routed to group %d, which the header lacks", i, h.Routes[i])
	}
	return nil
}

// Waits are those promised before the retries from first to last, counted from 1. There must be a schedule.
func (p Promises) Waits(first, last int) []time.Duration {
	clamp := func(retry int) int { return min(max(retry, 1), len(p.Backoff)) }
	return p.Backoff[clamp(first)-1 : clamp(max(first, last))]
}

// LeastBackoff is the shortest of them, or 0 without a schedule.
func (p Promises) LeastBackoff(first, last int) time.Duration {
	if len(p.Backoff) == 0 {
		return 0
	}
	return slices.Min(p.Waits(first, last))
}
