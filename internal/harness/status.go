package harness

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

const (
	// statusSample is about how many ordinary deliveries have their status read. Every anomaly does.
	statusSample  = 10_000
	statusReaders = 8
)

type statusQuery struct {
	event, endpoint int
	id              string
}

// readStatuses asks the sender for its own record of deliveries, and asks
// again about those that contradict the receiver, until retry_within has passed.
func (r *run) readStatuses(ctx context.Context) {
	// A sender may wait for its dead letters to be passed on before it records them.
	var missedLetters bool
	r.recorder.use(func(l *ledger.Ledger) { missedLetters = l.MissedLetters() })
	if !r.plan.Sees.Status || missedLetters || ctx.Err() != nil {
		return
	}
	r.progress("reading statuses")
	queries, err := r.identify(r.chooseStatuses())
	if err != nil {
		r.doubt("the sender's statuses could not be read: " + err.Error())
		return
	}
	patience := r.clock.Now() + 2*r.plan.Promises.RetryWithin // for a sender's retry_within, and stalls on top
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if !r.ask(ctx, queries) {
			return
		}
		if queries = r.disputed(queries, patience); len(queries) == 0 {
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
	chance := rand.New(rand.NewPCG(r.header.Seed, statusSample))
	// A record that the service may have pruned contradicts nothing.
	var oldest time.Duration
	if retention := time.Duration(r.Scenario.Service.Retention); r.plan.Reference && retention > 0 {
		oldest = r.clock.Now() - retention/2
	}
	r.recorder.use(func(l *ledger.Ledger) {
		total, silent := l.Live().Deliveries, l.AllSilent(r.clock.Now())
		for event, deliveries := range l.Events() {
			if event.Sent < oldest || len(deliveries) > 1 && !r.plan.StatusPerEndpoint {
				continue
			}
			for _, d := range deliveries {
				if d.State == ledger.NotOwed || d.State == ledger.Pending && !silent {
					continue
				}
				ordinary := d.State == ledger.Delivered && slices.IndexFunc(d.Attempts, ledger.Attempt.Taken) == len(d.Attempts)-1
				if !ordinary || chance.IntN(total) < statusSample {
					queries = append(queries, statusQuery{event: event.Number, endpoint: d.Endpoint})
				}
			}
		}
	})
	return queries
}

// identify fills in the sender's IDs, and drops the queries that have none.
func (r *run) identify(queries []statusQuery) ([]statusQuery, error) {
	if err := r.recorder.flush(); err != nil {
		return nil, err
	}
	events := make([]int, len(queries))
	for i, q := range queries {
		events[i] = q.event
	}
	ids, err := history.SenderIDs(r.historyPath(), events)
	for i := range queries {
		queries[i].id = ids[queries[i].event]
	}
	return slices.DeleteFunc(queries, func(q statusQuery) bool { return q.id == "" }), err
}

// ask records one reading of each, and reports whether it got through them all.
// It gives up on a status call that has not worked once in retry_within.
func (r *run) ask(ctx context.Context, queries []statusQuery) bool {
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	watchdog := time.AfterFunc(r.plan.Promises.RetryWithin, giveUp)
	defer watchdog.Stop()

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
				watchdog.Reset(r.plan.Promises.RetryWithin)
			}
			r.recorder.add(history.Record{Status: &history.Status{Event: q.event, Endpoint: q.endpoint, At: at, Claim: claim, Value: value}})
			return nil
		})
	}
	_ = readers.Wait()
	return asking.Err() == nil
}

// disputed keeps the queries whose last reading was at odds with the receiver, and may yet change in time.
func (r *run) disputed(queries []statusQuery, patience time.Duration) []statusQuery {
	r.recorder.use(func(l *ledger.Ledger) {
		var story []ledger.Delivery
		queries = slices.DeleteFunc(queries, func(q statusQuery) bool {
			if len(story) == 0 || story[0].Event.Number != q.event {
				story = l.Story(q.event)
			}
			d := &story[q.endpoint-story[0].Endpoint]
			unreadable := d.Claim.Claim == history.ClaimUnreadable
			return d.Claim.At >= patience || !check.Contradicts(l, d, d.Claim.Claim) || !unreadable && check.Overdue(l, d, d.Claim.At)
		})
	})
	return queries
}
