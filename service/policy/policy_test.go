package policy

import (
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestClassify(t *testing.T) {
	for want, statuses := range map[Outcome][]int{
		Success:   {200, 204, 299},
		Rejection: {400, 404, 407, 409, 410, 428, 499},
		Failure:   {0, 101, 300, 302, 399, 408, 429, 500, 599, 999},
	} {
		for _, status := range statuses {
			if got := Classify(status); got != want {
				t.Errorf("%d is a %v, want a %v", status, got, want)
			}
		}
	}
}

func TestParseRetryAfter(t *testing.T) {
	date := func(d time.Duration) string { return epoch.Add(d).Format(http.TimeFormat) }
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "7": 7 * time.Second, "86401": MaxRetryAfter, "99999999999999999999999": MaxRetryAfter,
		date(time.Minute): time.Minute, date(-time.Minute): 0, date(100 * time.Hour): MaxRetryAfter,
	} {
		if got := ParseRetryAfter(header, epoch); got != want {
			t.Errorf("%q is %v, want %v", header, got, want)
		}
	}
}

func TestWaitOnlyLengthens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		duration := rapid.Map(rapid.Int64Range(0, int64(48*time.Hour)), func(n int64) time.Duration { return time.Duration(n) })
		backoff, retryAfter := rapid.SliceOfN(duration, 1, 5).Draw(t, "backoff"), duration.Draw(t, "retryAfter")
		n := rapid.IntRange(1, 8).Draw(t, "n")
		scheduled := backoff[min(n, len(backoff))-1]
		got := Wait(backoff, n, retryAfter, rapid.Float64Range(0, 1).Draw(t, "jitter"))
		if got < max(scheduled, retryAfter) || got > max(scheduled, retryAfter)*11/10+time.Second/2 {
			t.Fatalf("waits %v", got)
		}
	})
}

func TestEveryWaitHasJitterThatTheLongestSilenceCovers(t *testing.T) {
	for _, backoff := range [][]time.Duration{{0}, {time.Second}, DefaultBackoff()} {
		for _, retryAfter := range []time.Duration{0, 2 * time.Second, MaxRetryAfter} {
			spread := Wait(backoff, 1, retryAfter, 1) - Wait(backoff, 1, retryAfter, 0)
			if spread < time.Second/2 || spread > LongestSilence(0, time.Second, backoff) {
				t.Errorf("%v with a Retry-After of %v spreads over %v", backoff, retryAfter, spread)
			}
		}
	}
}

func TestTimings(t *testing.T) {
	if got := LongestSilence(2*time.Second, 3*time.Second, []time.Duration{time.Second}); got != 12600*time.Millisecond {
		t.Errorf("the longest silence is %v", got)
	}
	var span time.Duration
	for n := 1; n < DefaultMaxAttempts; n++ {
		span += Wait(DefaultBackoff(), n, 0, 0)
	}
	if span.Round(time.Hour) != 24*time.Hour {
		t.Errorf("the default schedule spans %v", span)
	}
}

// A delivery that always fails, on a queue whose limit may differ and whose receives
// are burnt at random, gets exactly its attempts, none early, and ends through the DLQ.
func TestAFailingDeliveryGetsExactlyItsAttempts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := Retry{
			MaxAttempts: rapid.IntRange(1, 5).Draw(t, "attempts"), MaxReceives: rapid.IntRange(1, 5).Draw(t, "receives"),
			Backoff: []time.Duration{rapid.SampledFrom([]time.Duration{time.Second, 13 * time.Hour}).Draw(t, "backoff")}, Lease: time.Second,
		}
		crashes := rapid.IntRange(0, MaxReturns).Draw(t, "crashes")
		d, now, job := Delivery{Place: Outbox}, epoch, Job{}
		attempts, earliest, burnt := 0, epoch, false
		for !d.Final() {
			if d.Place == Outbox {
				if d.Due.After(now) {
					now = d.Due
				}
				d.Enqueue(now)
				job.Generation, job.Receives = d.Generation, 0
			}
			if job.Receives == r.MaxReceives {
				if !burnt && attempts < r.MaxAttempts {
					t.Fatal("dead-lettered with attempts to spare, and no crash to blame")
				}
				r.Reconcile(&d, job.Generation, now)
				continue
			}
			job.Receives, job.Claim, job.Received = job.Receives+1, job.Claim+1, now
			step := r.Begin(&d, job, NoReason, now)
			if burnt = crashes > 0 && rapid.Bool().Draw(t, "crash"); burnt {
				crashes--
				continue
			}
			if step.Action == Attempt {
				if attempts++; now.Before(earliest) {
					t.Fatalf("attempt %d is early", attempts)
				}
				earliest = now.Add(r.Backoff[0])
				result := Result{Status: 500, Ended: now, Crowded: rapid.Bool().Draw(t, "crowded")}
				r.Record(&d, job, result)
				step = r.Record(&d, job, result) // as after a commit of unknown fate
			}
			if step.Action == Hide {
				if step.Until.Sub(now) > 12*time.Hour {
					t.Fatal("hidden for longer than SQS allows")
				}
				now = step.Until
			}
		}
		if attempts != r.MaxAttempts || d.Attempts != attempts || d.Reason != Exhausted {
			t.Fatalf("%+v after %d attempts", d, attempts)
		}
	})
}

func TestAClaimExcludesOthersUntilItsLeaseEnds(t *testing.T) {
	r, d := Retry{MaxAttempts: 3, MaxReceives: 3, Lease: time.Second}, Delivery{Place: Queue, Generation: 1}
	first, second := Job{Generation: 1, Claim: 1, Received: epoch}, Job{Generation: 1, Claim: 2, Received: epoch}
	r.Begin(&d, first, NoReason, epoch)
	r.Renew(&d, first, epoch.Add(time.Second))
	end := epoch.Add(2 * time.Second)
	if got := r.Begin(&d, second, NoReason, end.Add(-1)); got != (Step{Hide, end}) {
		t.Fatalf("during the lease: %+v", got)
	}
	if got := r.Begin(&d, second, NoReason, end); got.Action != Attempt {
		t.Fatalf("after the lease: %+v", got)
	}
	r.Record(&d, first, Result{Status: 200, Ended: end})
	for _, status := range []int{400, 500} {
		late := d
		if got := r.Record(&late, second, Result{Status: status, Ended: end}); got.Action != Delete || late.Status != Delivered {
			t.Errorf("a late %d gave %+v, %+v", status, got, late)
		}
	}
}

func TestReturnsWithoutAnAttemptEnd(t *testing.T) {
	r, d := Retry{MaxAttempts: 3}, Delivery{Place: Outbox}
	for !d.Final() {
		d.Enqueue(epoch)
		before := d
		if r.Reconcile(&d, d.Generation-1, epoch); d != before {
			t.Fatal("a stale dead letter had an effect")
		}
		r.Reconcile(&d, d.Generation, epoch)
	}
	if d.Reason != Undeliverable || d.Generation != 1+MaxReturns {
		t.Errorf("got %+v", d)
	}
}
