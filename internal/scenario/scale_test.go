package scenario_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

func scaled(text string, by scenario.Scale) (*scenario.Scenario, error) {
	file, err := yamlfile.Parse("s.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	s, err := scenario.Source{Name: "s"}.Decode(file, nil)
	if err != nil {
		return nil, err
	}
	return s.Scaled(by)
}

func TestScaleMultipliesRatesBurstsAndCounts(t *testing.T) {
	got, err := scaled(`
load: [{rate: 100/s, to: 300/s, for: 1s}, {burst: 100}, {pause: 1s}]
endpoints: [{rules: [{above: 50/s, status: 429}, {above: 8, status: 503}]}]
service: {rate_limit: 200/s}
stop_if: [backlog > 1000]
assume: [redeliveries >= 1]
expect: [delivered == 300, lost < 1, attempts <= 200%, max_attempts <= 4, latency.p99 < 1s, throughput > 100/s, connections <= 8]`, 0.07)
	want, wantErr := scaled(`
load: [{rate: 7/s, to: 21/s, for: 1s}, {burst: 7}, {pause: 1s}]
endpoints: [{rules: [{above: 3.5/s, status: 429}, {above: 8, status: 503}]}]
service: {rate_limit: 14/s}
stop_if: [backlog > 70]
assume: [redeliveries >= 1]
expect: [delivered == 21, lost < 1, attempts <= 200%, max_attempts <= 4, latency.p99 < 1s, throughput > 7/s, connections <= 8]`, 1)
	if err := errors.Join(err, wantErr); err != nil {
		t.Fatal(err)
	}
	if string(got.YAML()) != string(want.YAML()) {
		t.Errorf("got\n%s\nwant\n%s", got.YAML(), want.YAML())
	}
}

func TestScaleAllowsForWholeEvents(t *testing.T) {
	const text = `
load: [{burst: 100}]
endpoints: [{rules: [{events: 10%, status: 503}]}]
expect: [exhausted == 10, dlq == 10%, attempts == 130, accepted == 100%, lost == 0]`
	for by, want := range map[scenario.Scale]string{
		0.2:  "[exhausted == 2 dlq == 10% attempts == 26 accepted == 100% lost == 0]",
		0.25: "[exhausted >= 1 exhausted <= 4 dlq >= 5.9999% dlq <= 14.0001% attempts >= 28 attempts <= 37 accepted == 100% lost == 0]",
	} {
		if s, err := scaled(text, by); err != nil || fmt.Sprint(s.Expect) != want {
			t.Errorf("at %v: %v, %v", by, s.Expect, err)
		}
	}
}

func TestAChangeNeedsEndpointsThatAreThere(t *testing.T) {
	for chaos, want := range map[string]string{
		"[{endpoints: defaults, change: move}]":                                                      `did you mean "default"`,
		"[{at: 2s, endpoints: default, change: move}, {at: 1s, endpoints: default, change: delete}]": "chaos.0.endpoints: another step deletes them at 1s",
	} {
		if _, err := scaled("load: [{burst: 1}]\nchaos: "+chaos, 1); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", chaos, err)
		}
	}
}
