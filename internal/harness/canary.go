package harness

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// sendCanary proves the whole path, so that a networking mistake cannot look like loss.
func (r *run) sendCanary(ctx context.Context) error {
	id, err := r.sender.PublishCanary(ctx, r.payloads.Append(nil, history.Canary))
	if err != nil {
		return err
	}
	select {
	case <-r.receiver.CanaryArrived():
	case err := <-r.sender.Crashes():
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(r.plan.CanaryWithin):
		return fmt.Errorf("the canary event was accepted, but did not arrive within %v at %s, the URL that the sender was given: %s",
			r.plan.CanaryWithin, r.receiver.CanaryURL(), r.whyNoCanary())
	}
	return r.sender.CheckStatus(ctx, cmp.Or(id, r.receiver.CanaryID()))
}

// whyNoCanary tells how far the sender got.
func (r *run) whyNoCanary() string {
	switch stats := r.receiver.Stats(); {
	case stats.Strays > 0:
		return "a request reached the receiver, but without the payload or at another path; the sender must pass the payload on, as JSON, JSON Lines or a form, and compressed with nothing but gzip, deflate or zstd"
	case stats.FailedHandshakes > 0:
		return "the sender connected, but the TLS handshake failed; it must trust the receiver's certificate (with tls: auto, give it $ca)"
	}
	return "see service.log, and the profile's receiver section if the sender is in a container or on another host (ready_within allows longer)"
}

func (r *run) recordAttempt(record history.Record) {
	if a := record.Attempt; a != nil && !r.verified.Load() && a.Signature == "" && a.Payload == "" && (a.ID != "" || !r.plan.Sees.ID) {
		r.verified.Store(true)
	}
	if record.Attempt != nil {
		r.moments.Answered(record.Attempt)
	}
	r.recorder.add(record)
}

// noteCanaryProblem suspects the profile only if no attempt ever agreed with it.
func (r *run) noteCanaryProblem() {
	if problem := r.receiver.CanaryProblem(); problem != "" && !r.verified.Load() {
		r.note("the canary event already showed a problem, so the profile's delivery section may be wrong: " + problem)
	}
}
