package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/totals"
)

func burst(events int) string { return fmt.Sprintf("load: [{burst: %d}]", events) }

func steady(perSecond float64, length time.Duration) string {
	return fmt.Sprintf("load: [{rate: %.0f/s, for: %v}]", perSecond, length)
}

// harnessAlone is taken at saturation, as the floor is.
func (b *bench) harnessAlone() error {
	m, err := b.runOutside(burst(600_000))
	if err != nil {
		return err
	}
	b.row("The harness alone, on a trivial sender",
		fmt.Sprintf("%s, %s a delivery", format.Rate(*m.Metrics.Throughput), micros(m.cpuPerDelivery())), b.floors(m.cpuPerDelivery()))
	return nil
}

func (b *bench) harnessMemory() error {
	const few, many = 200_000, 2_000_000
	small, err := b.runOutside(burst(few))
	if err != nil {
		return err
	}
	large, err := b.runOutside(burst(many))
	if err != nil {
		return err
	}
	b.row("The harness's peak memory", fmt.Sprintf("%s for %s deliveries", format.Bytes(large.memory), format.Count(many)),
		fmt.Sprintf("%.2f times its peak for %s", float64(large.memory)/float64(small.memory), format.Count(few)))
	return nil
}

func (b *bench) accuracy() error {
	delayed, err := b.runOutside(steady(200, 10*time.Second), "--delay=50ms")
	if err != nil {
		return err
	}
	latency := delayed.Metrics.Latency
	b.row("A sender that holds each event for 50 ms", percentiles(latency), fmt.Sprintf("p50 is %.2f ms over", float64(latency.P50)*1000-50))

	// A fifth of the events fall in the stall and wait from 2 s down to nothing: one in ten over 1 s, one in a hundred over 1.9 s.
	stalled, err := b.runOutside(steady(1000, 10*time.Second), "--stall-at=4000", "--stall-for=2s")
	if err != nil {
		return err
	}
	latency = stalled.Metrics.Latency
	b.row("A sender that freezes for 2 s of 10",
		fmt.Sprintf("p90 %s, p99 %s, max %s", format.Seconds(latency.P90), format.Seconds(latency.P99), format.Seconds(latency.Max)),
		"on paper 1s, 1.9s, 2s")
	return nil
}

// sustained finds a rate that a sender holds: what it makes of a burst, lowered by a twentieth until it keeps up.
func (b *bench) sustained(probe int, args ...string) (measured, error) {
	m, err := b.run(burst(probe), args...)
	if err != nil {
		return m, err
	}
	offered := *m.Metrics.Throughput
	for range 6 {
		offered = math.Floor(min(offered, *m.Metrics.Throughput)*0.95/10) * 10
		if m, err = b.run(steady(offered, b.Sustain), args...); err != nil {
			return m, err
		}
		if m.Verdict == check.Pass && m.Metrics.DrainTime.Duration() < b.Sustain/60 {
			return m, nil
		}
		fmt.Fprintf(os.Stderr, "%s did not hold: %s, drained in %s\n", format.Rate(offered), m.Verdict, format.Seconds(*m.Metrics.DrainTime))
	}
	return m, errors.New("no rate held")
}

func (b *bench) wholeStack() error {
	m, err := b.sustained(150_000)
	if err != nil {
		return err
	}
	b.sqliteRate = *m.Metrics.Throughput
	b.row(fmt.Sprintf("The whole stack on SQLite, held for %s", format.Duration(b.Sustain)),
		fmt.Sprintf("%s, %s a delivery, of which the service %s", format.Rate(b.sqliteRate), micros(m.cpuPerDelivery()),
			micros(m.Usage.Sender.CPU.Duration()/time.Duration(m.Metrics.Deliveries))),
		fmt.Sprintf("%.2f of the floor's rate, %s", b.sqliteRate/b.floor.rate, b.floors(m.cpuPerDelivery())))
	return nil
}

var lightLoad = steady(100, 30*time.Second)

func (b *bench) latency() error {
	m, err := b.run(lightLoad)
	if err != nil {
		return err
	}
	b.sqliteLatency = &m.Summary
	b.row("Latency at 100/s", percentiles(m.Metrics.Latency), "")
	return nil
}

func (b *bench) onPostgres() error {
	if b.Postgres == "" {
		fmt.Fprintln(os.Stderr, "PostgreSQL is left out: give --postgres URL.")
		return nil
	}
	m, err := b.sustained(100_000, "--set", "service.store="+b.Postgres)
	if err != nil {
		return err
	}
	ratio := ""
	if b.sqliteRate > 0 {
		ratio = fmt.Sprintf("%.2f of its rate on SQLite", *m.Metrics.Throughput/b.sqliteRate)
	}
	b.row("The whole stack on PostgreSQL", format.Rate(*m.Metrics.Throughput), ratio)
	return nil
}

func (b *bench) againstPeer() error {
	if b.Peer == "" {
		return nil
	}
	light, err := b.run(lightLoad, "--target", b.Peer)
	if err != nil {
		return err
	}
	ratio, theirs := "", light.Metrics.Latency
	if b.sqliteLatency != nil {
		ours := b.sqliteLatency.Metrics.Latency
		ratio = fmt.Sprintf("%.1f and %.1f times the service's", theirs.P50/ours.P50, theirs.P99/ours.P99)
	}
	b.row(light.Target+": latency at 100/s", percentiles(theirs), ratio)

	m, err := b.sustained(30_000, "--target", b.Peer)
	if err != nil {
		return err
	}
	if ratio = ""; b.sqliteRate > 0 {
		ratio = fmt.Sprintf("the service is %.1f times as fast", b.sqliteRate / *m.Metrics.Throughput)
	}
	b.row(m.Target+": highest rate held", format.Rate(*m.Metrics.Throughput), ratio)
	return nil
}

func percentiles(p *totals.Percentiles) string {
	return fmt.Sprintf("p50 %.2f ms, p99 %.2f ms", p.P50*1000, p.P99*1000)
}
