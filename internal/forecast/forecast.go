// Package forecast plays a scenario in virtual time. The schedule, the
// receiver's rules, the queue's core and the service's policy make every
// decision; an event loop joins them, and writes a history like a run's.
package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
)

// Options describe one forecast.
type Options struct {
	Scenario *scenario.Scenario
	Plan     target.Plan
	Capacity *Capacity // nil for a sender of unlimited speed

	Headroom   units.Share
	Price      sizing.Price
	SQSLatency time.Duration // of one call; it also decides how full batches get
	// Sample is the most deliveries to record. Zero chooses what fits well within a gigabyte.
	Sample int

	// Progress, if set, is called now and then with the virtual time.
	Progress func(now time.Duration)
}

// Validate refuses what cannot be forecast.
func (o Options) Validate() error {
	switch {
	case len(o.Scenario.Chaos) > 0:
		return fmt.Errorf("%s has chaos steps, whose effect only a real run can show: use run, or leave them out with --set 'chaos=[]'", o.Scenario.Name)
	case slices.ContainsFunc(o.Scenario.Endpoints, func(g scenario.Group) bool { return g.Certificate != "" }):
		return fmt.Errorf("%s has a bad certificate, and only a real run can show whether a sender refuses it: use run", o.Scenario.Name)
	case o.SQSLatency > time.Second:
		return errors.New("--sqs-latency is at most 1s")
	case o.Sample != 0 && (o.Sample < leastSample || o.Sample > mostSample):
		return fmt.Errorf("--sample is from %d to %d deliveries", leastSample, mostSample)
	}
	return nil
}

const mostSample = 100_000_000

// Run writes the forecast's history into dir, and judges it. The
// header is that of a real run. If ctx ends, so does the history, as interrupted.
func Run(ctx context.Context, o Options, header history.Header, dir string) (none check.Result, err error) {
	if err := o.Validate(); err != nil {
		return none, err
	}
	sender := newSender(o)
	most := cmp.Or(o.Sample, min(defaultSample, recordedAttempts/sender.retry.MaxAttempts))
	sample := newSample(o.Scenario, sender, most)
	describe(&header, o, sender, sample)

	file, err := history.Create(filepath.Join(dir, history.FileName))
	if err != nil {
		return none, err
	}
	r := newRecorder(&header, file)
	w := newWorld(o, sender, sample, r)
	end := w.play(ctx)

	// A sender that falls behind flattens its own peaks, so what it needs shows only without its limit.
	demand := w
	if w.speed.held && end.Ending != history.Interrupted {
		const coarser = 10 // a peak rate needs far fewer events than a history does
		sender.speed, o.Progress = 0, nil
		demand = newWorld(o, sender, newSample(o.Scenario, sender, max(most/coarser, leastSample)), nil)
		if demand.play(ctx).Ending == history.Interrupted {
			end.Ending = history.Interrupted
		}
	}
	if err := errors.Join(w.err, demand.err); err != nil {
		return none, errors.Join(err, file.Close())
	}
	r.noteBlindSpots(w.groups, end.At)
	w.conclude(&end, demand)
	r.add(history.Record{End: &end})
	if err := errors.Join(r.err, file.Close()); err != nil {
		return none, fmt.Errorf("writing the history: %w", err)
	}
	return r.judge.Result(), nil
}

// describe turns a run's header into a forecast's.
func describe(h *history.Header, o Options, sender sender, sample sample) {
	h.Run, h.SQS = "forecast", "simulated"
	h.Planned, h.Routes = sample.planned, sample.routes
	h.Forecast = &history.Forecast{Scale: sample.scale, Assumptions: assumptions(o, sender, sample)}
	h.Sees = history.Sees{Dead: true}
	// Nothing is lost here, so a quiet endpoint is only waiting, or missing from the sample.
	h.Promises.Assumed = true
	h.EndpointIDs = make([]string, o.Scenario.Layout().Endpoints())
	for endpoint := range h.EndpointIDs {
		h.EndpointIDs[endpoint] = strconv.Itoa(endpoint)
	}
}
