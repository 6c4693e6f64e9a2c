package policy

import "time"

const (
	// MaxReturns is how often a job may reach the DLQ without an attempt in between.
	MaxReturns         = 10
	maxLostDeadLetters = 3
	// maxHidden stays a minute short of SQS's 12 hours, which count from the receive.
	maxHidden = 12*time.Hour - time.Minute
)

// Retry decides what becomes of a delivery and of its job's message.
// Its methods change the delivery; the caller stores it, then takes the step.
type Retry struct {
	MaxAttempts int
	MaxReceives int // the queue's maxReceiveCount, normally MaxAttempts
	Backoff     []time.Duration
	Lease       time.Duration
}

// Job is one receive of a delivery's message.
type Job struct {
	Generation int64
	Receives   int // this one included
	Received   time.Time
	Claim      int64 // not zero, and different for each receive
}

// Action is what a worker does next with a job.
type Action uint8

const (
	Delete   Action = iota // the message has served its purpose
	Attempt                // send the request
	Hide                   // leave the message for redelivery at Until
	HandBack               // make it visible at once, so that the queue dead-letters it
)

// Step is an action and, for Hide, its end.
type Step struct {
	Action Action
	Until  time.Time
}

// Result is how an attempt ended.
type Result struct {
	Status     int // zero without an answer
	RetryAfter time.Duration
	Ended      time.Time
	Jitter     float64 // from 0 up to 1
	Crowded    bool    // see Scheduler.Crowded
}

// Screen decides on a received job without claiming its delivery.
// Closed is why the endpoint does not take it, or NoReason.
func (r Retry) Screen(d *Delivery, job Job, closed Reason, now time.Time) Step {
	switch {
	case !d.Current(job.Generation):
		return Step{Action: Delete}
	case r.Spent(d):
		return Step{Action: HandBack}
	case d.Claim != job.Claim && d.LeaseEnd.After(now):
		return r.postpone(d, job)
	case closed != NoReason:
		d.Abandon(closed, now)
		return Step{Action: Delete}
	case d.Due.After(now):
		return r.postpone(d, job)
	default:
		return Step{Action: Attempt}
	}
}

// Begin is Screen, and claims the delivery if an attempt is to follow.
func (r Retry) Begin(d *Delivery, job Job, closed Reason, now time.Time) Step {
	step := r.Screen(d, job, closed, now)
	if step.Action == Attempt {
		d.Claim, d.LeaseEnd = job.Claim, now.Add(r.Lease)
	}
	return step
}

// Renew extends the job's claim, if it still holds it.
func (r Retry) Renew(d *Delivery, job Job, now time.Time) {
	if d.Claim == job.Claim {
		d.LeaseEnd = now.Add(r.Lease)
	}
}

// Record applies an attempt's result. Only the holder of the claim counts an
// attempt, so recording twice, after a commit of unknown fate, counts once.
// A final answer stands whoever got it.
func (r Retry) Record(d *Delivery, job Job, result Result) Step {
	held := d.Claim == job.Claim
	if held {
		d.Claim, d.LeaseEnd, d.Returns = 0, time.Time{}, 0
		d.Attempts++
	}
	switch outcome := Classify(result.Status); {
	case outcome == Success && d.Status != Delivered:
		d.finish(Delivered, NoReason, result.Ended)
	case outcome == Rejection:
		d.Abandon(Rejected, result.Ended)
	case outcome == Failure && held && !d.Final():
		d.Status, d.Due = Retrying, result.Ended
		if !r.Spent(d) {
			d.Due = d.Due.Add(Wait(r.Backoff, d.Attempts, result.RetryAfter, result.Jitter))
			if result.Crowded {
				d.Recall(job.Generation)
			}
		}
	}
	switch {
	case !d.Current(job.Generation):
		return Step{Action: Delete}
	case r.Spent(d):
		return Step{Action: HandBack}
	default:
		return r.postpone(d, job)
	}
}

// Reconcile applies a dead letter, which is then deleted. Crashes burn
// receives without attempts, so a delivery with attempts left starts a new job.
func (r Retry) Reconcile(d *Delivery, generation int64, now time.Time) {
	switch {
	case !d.Current(generation):
	case r.Spent(d):
		d.Abandon(Exhausted, now)
	case d.Returns >= MaxReturns:
		d.Abandon(Undeliverable, now)
	default:
		d.Returns++
		d.Recall(generation)
	}
}

// Recover applies the loss of a job, which is then made anew. A delivery that has
// had its attempts must end even if dead letters never reach this service.
func (r Retry) Recover(d *Delivery, generation int64, now time.Time) {
	if d.Current(generation) && r.Spent(d) {
		if d.Returns++; d.Returns >= maxLostDeadLetters {
			d.Abandon(Exhausted, now)
		}
	}
	d.Recall(generation)
}

// Spent reports whether the delivery has had all its attempts.
func (r Retry) Spent(d *Delivery) bool { return d.Attempts >= r.MaxAttempts }

// postpone lets the queue do the waiting, unless it cannot: the wait is too
// long for it, or the next receive would dead-letter the message too soon.
func (r Retry) postpone(d *Delivery, job Job) Step {
	until := d.NotBefore()
	if job.Receives >= r.MaxReceives || until.Sub(job.Received) > maxHidden {
		d.Recall(job.Generation)
		return Step{Action: Delete}
	}
	return Step{Action: Hide, Until: until}
}
