package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/report/format"
)

// cost is a rate, and the CPU that each unit of it took.
type cost struct {
	rate float64
	cpu  time.Duration
}

// measureFloor takes the median of three, since every ratio rests on it.
func (b *bench) measureFloor() error {
	var samples []cost
	for range 3 {
		sample, err := bareVegeta(3 * time.Second)
		if err != nil {
			return err
		}
		samples = append(samples, sample)
	}
	slices.SortFunc(samples, func(a, b cost) int { return int(a.cpu - b.cpu) })
	b.floor = samples[1]
	b.row("The floor: bare vegeta on an empty handler", fmt.Sprintf("%s, %s a request", format.Rate(b.floor.rate), micros(b.floor.cpu)), "")
	return nil
}

// bareVegeta saturates an empty net/http handler with 1 KB requests. The CPU is that of both ends.
func bareVegeta(length time.Duration) (cost, error) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	targeter := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodPost, URL: server.URL, Body: bytes.Repeat([]byte("x"), 1024)})
	attacker := vegeta.NewAttacker(vegeta.Workers(64), vegeta.MaxWorkers(64), vegeta.Proxy(nil))

	requests, began, before := 0, time.Now(), harness.OwnUsage().CPU
	for result := range attacker.Attack(targeter, vegeta.Rate{}, length, "") {
		if result.Code != http.StatusOK {
			return cost{}, fmt.Errorf("the floor: %s", result.Error)
		}
		requests++
	}
	return cost{float64(requests) / time.Since(began).Seconds(), (harness.OwnUsage().CPU - before) / time.Duration(requests)}, nil
}
