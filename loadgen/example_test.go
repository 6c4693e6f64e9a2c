package loadgen_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/hookforge/hookforge/loadgen"
)

type printer struct{}

func (printer) Publish(_ context.Context, e loadgen.Event) loadgen.Answer {
	fmt.Printf("topic %d: %s\n", e.Topic, e.Payload)
	return loadgen.Answer{Outcome: loadgen.Accepted}
}

func ExampleRun() {
	phases := []loadgen.Phase{{Rate: new(loadgen.Rate(100)), For: loadgen.Duration(30 * time.Millisecond)}}
	schedule, err := loadgen.NewSchedule(phases, loadgen.Even, 1, ".")
	if err != nil {
		log.Fatal(err)
	}
	layout := loadgen.NewLayout([]loadgen.Group{{Name: "shops", Count: 2, Weight: 1}})
	payloads, err := loadgen.NewPayloads(loadgen.PayloadConfig{
		Run: "demo", Layout: layout, Default: loadgen.Payload{Inline: []string{`{"paid":true}`}},
	})
	if err != nil {
		log.Fatal(err)
	}
	loadgen.Run(context.Background(), loadgen.Config{
		Schedule: schedule, Payloads: payloads, Layout: layout, Clock: &loadgen.Clock{},
		Publisher: printer{}, Sink: func(loadgen.Record) {}, Workers: 1,
	})
	// Output:
	// topic 0: {"hookforge":"demo-0","paid":true}
	// topic 1: {"hookforge":"demo-1","paid":true}
	// topic 0: {"hookforge":"demo-2","paid":true}
}
