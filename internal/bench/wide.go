package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/scenarios"
)

// wide takes the inputs that nothing was tuned for, each as one burst.
func (b *bench) wide() error {
	withTLS, err := b.referenceProfile("tls", "env: {", "receiver: {tls: auto}\nenv: {SSL_CERT_FILE: $ca, ")
	if err != nil {
		return err
	}
	reference := func(scenario string, args ...string) func() (measured, error) {
		return func() (measured, error) { return b.run(scenario, args...) }
	}
	outside := func(scenario string, flags ...string) func() (measured, error) {
		return func() (measured, error) { return b.runOutside(scenario, flags...) }
	}
	type input struct {
		name string
		run  func() (measured, error)
	}
	inputs := []input{
		{"One event, from start to exit", reference(burst(1))},
		{"1 KB, ten endpoints", reference(burst(40_000))},
		{"250 KB payloads", reference(burst(1_500) + "\npayload: {size: 250KB}")},
		{"10,000 endpoints", reference(burst(40_000) + "\nendpoints: [{name: many, count: 10000}]")},
		{"A fan-out of 100", reference(burst(500) + "\nendpoints: [{name: all, count: 100, fanout: true}]")},
		{"Half of all attempts failing", reference(burst(30_000) + "\nendpoints: [{name: flaky, count: 10, rules: [{attempts: 1, status: 500}]}]")},
		{"TLS to the receiver", reference(burst(40_000), "--target", withTLS)},
		{"Harness alone: 10,000 requests held for 4 s", outside(steady(2500, 4*time.Second)+"\nendpoints: [{name: slow, count: 10, rules: [{delay: 4s}]}]", "--delay=1ms")},
	}
	if b.Payloads != "" {
		files := fmt.Sprintf("\npayload: {files: %q}", b.Payloads)
		inputs = append(inputs,
			input{"Payload files", reference(burst(20_000) + files)},
			input{"Harness alone: payload files", outside(burst(50_000) + files)},
			input{"Harness alone: payload files, re-encoded", outside(burst(20_000)+files, "--reencode")})
	}
	for _, in := range inputs {
		m, err := in.run()
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		figure := fmt.Sprintf("%s in all, %s at most", format.Duration(m.wall), format.Bytes(m.memory))
		if m.Metrics.Deliveries == 1 {
			b.row(in.name, figure, "")
			continue
		}
		b.row(in.name, fmt.Sprintf("%s deliveries at %s; %s", format.Count(m.Metrics.Deliveries), format.Rate(*m.Metrics.Throughput), figure), b.floors(m.cpuPerDelivery()))
	}
	return nil
}

// referenceProfile writes the reference service's profile with one text replaced.
func (b *bench) referenceProfile(name, old, replacement string) (string, error) {
	source, _ := scenarios.Targets.Read(target.Default)
	path := filepath.Join(b.dir, name+".yaml")
	return path, os.WriteFile(path, []byte(strings.ReplaceAll(string(source), old, replacement)), 0o644)
}
