package harness

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
)

const (
	statusReaders = 8
	hungRead      = 500 * time.Millisecond
)

type statusQuery struct {
	event, endpoint int
	id              string
}

// readStatuses asks the sender for its own record of deliveries, and asks again about
// those that contradict the receiver, until retry_within has passed or ctx ends.
func (r *run) readStatuses(ctx context.Context) {
	if !r.plan.Sees.Status {
		return
	}
	r.progress("reading statuses")
	giveUp := r.clock.Now() + 2*r.plan.Promises.RetryWithin // for a sender's retry_within, and stalls on top
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		queries := r.chooseStatuses()
		if len(queries) == 0 || !r.ask(ctx, queries) || r.clock.Now() > giveUp || len(r.chooseStatuses()) == 0 {
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (r *run) chooseStatuses() (queries []statusQuery) {
	// A record that the service may have pruned contradicts nothing.
	var oldest time.Duration
	if retention := time.Duration(r.Scenario.Service.Retention); r.plan.Reference && retention > 0 {
		oldest = r.clock.Now() - retention/2
	}
	r.recorder.use(func(j *check.Judge) {
		if j.MissedLetters() { // a sender may wait for its dead letters to be passed on before it records them
			return
		}
		for _, e := range j.Open() {
			id := e.SenderID()
			if id == "" || e.Sent < oldest || len(e.Deliveries) > 1 && !r.plan.StatusPerEndpoint {
				continue
			}
			for i := range e.Deliveries {
				if d := &e.Deliveries[i]; j.WorthAsking(d) {
					queries = append(queries, statusQuery{e.Number, d.Endpoint, id})
				}
			}
		}
	})
	return queries
}

// ask records one reading of each, and reports whether it got through them all.
// It gives up on a status call that has not worked once in retry_within.
func (r *run) ask(ctx context.Context, queries []statusQuery) bool {
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	watchdog := time.AfterFunc(r.plan.Promises.RetryWithin, giveUp)
	defer watchdog.Stop()

	var answered atomic.Int64
	var readers errgroup.Group
	readers.SetLimit(statusReaders)
	for _, q := range queries {
		if asking.Err() != nil {
			break
		}
		readers.Go(func() error {
			at := r.clock.Now()
			claim, value := r.sender.ReadStatus(asking, q.id, q.endpoint)
			if claim != history.ClaimUnreadable {
				answered.Add(1)
				watchdog.Reset(r.plan.Promises.RetryWithin)
			}
			// One that the drain limit cut off says nothing of the sender, unless it had hung.
			if claim != history.ClaimUnreadable || ctx.Err() == nil || r.clock.Now()-at > hungRead {
				r.recorder.add(history.Record{Status: &history.Status{Event: q.event, Endpoint: q.endpoint, At: at, Claim: claim, Value: value}})
			}
			return nil
		})
	}
	_ = readers.Wait()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		r.note(fmt.Sprintf("the drain limit ended the reading of statuses, with %d of %d read", answered.Load(), len(queries)))
	}
	return asking.Err() == nil
}
