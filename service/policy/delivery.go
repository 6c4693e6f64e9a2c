package policy

import "time"

// Status is how far a delivery has come. The numbers are stored.
type Status uint8

const (
	Pending Status = iota
	Retrying
	Delivered
	Dead
)

func (s Status) String() string { return [...]string{"PENDING", "RETRYING", "DELIVERED", "DEAD"}[s] }

// Reason is why a delivery is dead. The numbers are stored.
type Reason uint8

const (
	NoReason      Reason = iota
	Rejected             // the endpoint refused it
	Exhausted            // every attempt failed
	Undeliverable        // its job kept reaching the DLQ without an attempt
	Disabled             // its endpoint is switched off
	Deleted              // its endpoint is gone
	Unsubscribed         // its endpoint no longer takes its event's type
)

func (r Reason) String() string {
	return [...]string{"", "rejected", "exhausted", "undeliverable", "disabled", "deleted", "unsubscribed"}[r]
}

// Place is where a delivery waits. The numbers are stored.
type Place uint8

const (
	Nowhere Place = iota // it is final
	Outbox
	Queue
)

// Delivery is the stored state of one event on its way to one endpoint.
type Delivery struct {
	Status   Status
	Reason   Reason
	Place    Place
	Attempts int
	Returns  int // from the DLQ, since the last attempt
	// Generation rises whenever a new job is made, and so makes older ones inert.
	Generation int64
	// Due is the earliest time for the next attempt, or when the delivery became final.
	Due time.Time
	// Claim names the attempt under way, which excludes any other until LeaseEnd.
	Claim    int64
	LeaseEnd time.Time
}

// Final reports whether nothing more is owed.
func (d *Delivery) Final() bool { return d.Place == Nowhere }

// Current reports whether a job of this generation still stands for the delivery.
func (d *Delivery) Current(generation int64) bool {
	return d.Place == Queue && d.Generation == generation
}

// Enqueue moves a due delivery from the outbox to the queue, as a new job.
func (d *Delivery) Enqueue(now time.Time) {
	if d.Place == Outbox && !d.Due.After(now) {
		d.Place, d.Due = Queue, now
		d.Generation++
	}
}

// Recall moves a delivery back to the outbox, if this generation's job is its current one.
func (d *Delivery) Recall(generation int64) {
	if d.Current(generation) {
		d.Place, d.Due = Outbox, d.NotBefore()
	}
}

// MarkWaiting records that a worker holds the job and waits for a slot, so that no sweep takes it as lost.
func (d *Delivery) MarkWaiting(generation int64, now time.Time) {
	if d.Current(generation) && d.Due.Before(now) {
		d.Due = now
	}
}

// Replay gives a dead delivery a full set of attempts again.
func (d *Delivery) Replay(now time.Time) bool {
	if d.Status != Dead {
		return false
	}
	*d = Delivery{Status: Pending, Place: Outbox, Generation: d.Generation, Due: now}
	return true
}

// Abandon ends a delivery that is still owed.
func (d *Delivery) Abandon(reason Reason, now time.Time) {
	if !d.Final() {
		d.finish(Dead, reason, now)
	}
}

// NotBefore is when the delivery is both due and free of any claim.
func (d *Delivery) NotBefore() time.Time {
	if d.LeaseEnd.After(d.Due) {
		return d.LeaseEnd
	}
	return d.Due
}

func (d *Delivery) finish(status Status, reason Reason, now time.Time) {
	d.Status, d.Reason, d.Place, d.Due = status, reason, Nowhere, now
}
