package store

import (
	"bytes"
	"flag"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

var tableRows = flag.Int("store.rows", 1_000_000, "deliveries in the table that BenchmarkLargeTable reads")

// A thousand endpoints share the rows. The oldest tenth is in the outbox, and a few are dead or queued.
func BenchmarkLargeTable(b *testing.B) {
	for _, name := range []string{"sqlite", "postgres"} {
		b.Run(name, func(b *testing.B) {
			s, ctx := open(b, backEnds[name](b)), b.Context()
			owed := "i * 10 < " + flag.Lookup("store.rows").Value.String()
			fill(b, s, *tableRows, `i % 1000 + 1`, `CASE WHEN `+owed+` THEN 0 WHEN i % 997 = 0 THEN 3 WHEN i % 991 = 0 THEN 1 ELSE 2 END`,
				`CASE WHEN `+owed+` THEN 1 WHEN i % 997 <> 0 AND i % 991 = 0 THEN 2 ELSE 0 END`)
			measure := func(name string, call func() error) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						check(b, call())
					}
				})
			}
			for name, status := range map[string]*policy.Status{
				"any": nil, "pending": new(policy.Pending), "retrying": new(policy.Retrying), "delivered": new(policy.Delivered), "dead": new(policy.Dead),
			} {
				for suffix, endpoint := range map[string]EndpointID{"": 0, "-by-endpoint": 7} {
					measure("list-"+name+suffix, func() error {
						_, _, err := s.Deliveries(ctx, Filter{Status: status, Endpoint: endpoint, Limit: 100})
						return err
					})
				}
			}
			measure("event", func() error { _, err := s.Event(ctx, 5000); return err })
			measure("survey", func() error { _, err := s.Survey(ctx); return err })
			measure("due", func() error { _, err := s.First(ctx, policy.Outbox, map[EndpointID]int{7: 100}); return err })
			measure("overdue", func() error {
				_, err := s.Overdue(ctx, time.UnixMicro(2), 100, func(Delivery) bool { return false })
				return err
			})
			measure("find-dead", func() error { _, err := s.deadAfter(ctx, 7, 0, 1<<62); return err })
			after := EventID(*tableRows / 2)
			measure("prune", func() (err error) { after, err = s.Prune(after, time.Now()); return err })
		})
	}
}

// The time should not grow with the number of endpoints.
func BenchmarkDisableAnEndpoint(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			s := open(b, Memory)
			check(b, s.transact(patiently, func(tx *session) error {
				return tx.exec(`WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < $1)
					INSERT INTO endpoints SELECT i, i, '', '', 0, '', '', '', 0, 0, 1 FROM numbers`, n)
			}))
			check(b, s.transact(patiently, func(tx *session) error { _, err := tx.count("revision", int64(n)); return err }))
			for i := 0; b.Loop(); i++ {
				_, err := s.UpdateEndpoint(EndpointID(i%n+1), func(e *Endpoint) { e.Closed = policy.Disabled })
				check(b, err)
			}
		})
	}
}

type openRelay struct{}

func (openRelay) Admit(*Endpoint, time.Time) bool { return true }
func (openRelay) Moved([]Move)                    {}

// The three writes of a delivery, a hundred to a commit. PostgreSQL's own CPU is not counted.
func BenchmarkPublishClaimRecord(b *testing.B) {
	cpu := func() int64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	for _, name := range []string{"sqlite", "postgres"} {
		b.Run(name, func(b *testing.B) {
			s, payload := open(b, backEnds[name](b)), bytes.Repeat([]byte("1"), 1024)
			s.Attach(openRelay{})
			e, err := s.CreateEndpoint(Endpoint{})
			check(b, err)
			retry, job := policy.Retry{MaxAttempts: 2, Lease: time.Second}, policy.Job{Generation: 1, Claim: 1 << 60}
			claim := func(d *policy.Delivery, _ *Endpoint) { retry.Begin(d, job, policy.NoReason, time.Now()) }
			record := func(d *policy.Delivery, _ *Endpoint) {
				retry.Record(d, job, policy.Result{Status: 200, Ended: time.Now()})
			}
			b.ReportAllocs()
			b.ResetTimer()
			before := cpu()
			for range b.N/100 + 1 {
				events, changes := make([]*Publication, 100), make([]*Change, 100)
				for i := range events {
					events[i] = &Publication{Endpoint: e.ID, Payload: payload}
				}
				check(b, s.intake.join(len(events), func(g *group) { g.events = events }))
				for i, p := range events {
					changes[i] = &Change{Key: Key{p.ID, e.ID}, Apply: claim, WantContent: true}
				}
				check(b, s.Update(changes...))
				for _, c := range changes {
					c.Apply, c.WantContent, c.Attempt = record, false, &Attempt{Started: time.Now(), Status: 200}
				}
				check(b, s.Update(changes...))
			}
			b.ReportMetric(float64(cpu()-before)/1000/float64(b.N), "cpu-µs/op")
		})
	}
}
