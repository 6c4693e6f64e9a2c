package queue

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// model is a queue written the slow and obvious way.
type model struct {
	limits      Limits
	maxReceives int
	dlq         *model
	messages    []*modelMessage // in order of arrival
}

type modelMessage struct {
	value, receives int
	sent, showsAt   time.Duration
	received        bool // in this queue
}

func (m *model) counts(now time.Duration) (c Counts) {
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool { return x.sent+m.limits.Retention <= now })
	for _, x := range m.messages {
		switch {
		case x.showsAt <= now:
			c.Visible++
		case x.received:
			c.InFlight++
		default:
			c.Delayed++
		}
	}
	return c
}

func (m *model) receive(now, visibility time.Duration) *modelMessage {
	if m.counts(now).InFlight >= m.limits.InFlight {
		return nil
	}
	for _, x := range slices.SortedStableFunc(slices.Values(m.messages), func(a, b *modelMessage) int { return cmp.Compare(a.sent, b.sent) }) {
		if x.showsAt > now {
			continue
		}
		if m.dlq == nil || x.receives < m.maxReceives {
			x.receives, x.showsAt, x.received = x.receives+1, now+visibility, true
			return x
		}
		m.remove(x)
		m.dlq.messages = append(m.dlq.messages, &modelMessage{value: x.value, receives: x.receives, sent: x.sent})
	}
	return nil
}

func (m *model) remove(x *modelMessage) {
	m.messages = slices.DeleteFunc(m.messages, func(other *modelMessage) bool { return other == x })
}

// pair is a core and its model, with every handle that they gave out.
type pair struct {
	core  *Core[int]
	model *model
	given []given
}

type given struct {
	handle   Handle
	message  *modelMessage
	receives int
}

func (p *pair) pick(t *rapid.T, now time.Duration) (g given, held bool) {
	if len(p.given) == 0 {
		t.Skip()
	}
	g = p.given[len(p.given)-1-rapid.IntRange(0, len(p.given)-1).Draw(t, "age of the handle")]
	p.model.counts(now)
	return g, slices.Contains(p.model.messages, g.message)
}

func TestCoreAgreesWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := func(name string, most int) time.Duration {
			return time.Duration(rapid.IntRange(0, most).Draw(t, name)) * time.Second
		}
		newPair := func() *pair {
			limits := Limits{InFlight: rapid.IntRange(1, 30).Draw(t, "limit"), Retention: time.Second + span("retention", 200)}
			return &pair{core: NewCore[int](limits), model: &model{limits: limits}}
		}
		jobs, dlq := newPair(), newPair()
		jobs.model.dlq, jobs.model.maxReceives = dlq.model, rapid.IntRange(1, 3).Draw(t, "max receives")
		jobs.core.SetRedrive(dlq.core, jobs.model.maxReceives)
		either := rapid.SampledFrom([]int{0, 0, 0, 1})
		pairs, now, sent := []*pair{jobs, dlq}, time.Duration(0), 0

		t.Repeat(map[string]func(*rapid.T){
			"wait": func(*rapid.T) { now += span("wait", 6) },
			"send": func(t *rapid.T) {
				for range rapid.IntRange(1, 12).Draw(t, "count") {
					delay := span("delay", 4)
					sent++
					jobs.core.Send(now, sent, delay)
					jobs.model.messages = append(jobs.model.messages, &modelMessage{value: sent, sent: now, showsAt: now + delay})
				}
			},
			"receive": func(t *rapid.T) {
				p := pairs[either.Draw(t, "queue")]
				for range rapid.IntRange(1, 12).Draw(t, "count") {
					visibility := span("visibility", 8)
					got, ok := p.core.Receive(now, visibility)
					want := p.model.receive(now, visibility)
					if ok != (want != nil) || ok && (got.Value != want.value || got.Receives != want.receives || got.Sent != want.sent) {
						t.Fatalf("received %+v (%v), want %+v", got, ok, want)
					}
					if ok {
						p.given = append(p.given, given{got.Handle, want, want.receives})
					}
				}
			},
			"delete": func(t *rapid.T) {
				p := pairs[either.Draw(t, "queue")]
				g, held := p.pick(t, now)
				if p.core.Delete(g.handle); held && g.message.receives == g.receives {
					p.model.remove(g.message)
				}
			},
			"change visibility": func(t *rapid.T) {
				p := pairs[either.Draw(t, "queue")]
				g, held := p.pick(t, now)
				timeout := span("timeout", 8)
				if err := p.core.ChangeVisibility(now, g.handle, timeout); (err == nil) != held {
					t.Fatalf("the error is %v, and the message's being held is %v", err, held)
				}
				if held && (g.message.showsAt > now || p.model.counts(now).InFlight < p.model.limits.InFlight) {
					g.message.showsAt = now + timeout
				}
			},
			"purge": func(t *rapid.T) {
				if rapid.IntRange(0, 9).Draw(t, "rarely") != 7 {
					t.Skip()
				}
				if got, want := jobs.core.Purge(now), jobs.model.counts(now).Held(); got != want {
					t.Fatalf("purged %d, want %d", got, want)
				}
				jobs.model.messages = nil
			},
			"": func(t *rapid.T) {
				for _, p := range pairs {
					got, want := p.core.Counts(now), p.model.counts(now)
					if got.PeakInFlight < got.InFlight || got.PeakInFlight > p.model.limits.InFlight {
						t.Fatalf("the peak is out of bounds in %+v", got)
					}
					if got.PeakInFlight, got.Arrived = 0, 0; got != want {
						t.Fatalf("counts are %+v, want %+v", got, want)
					}
					var changes []time.Duration
					for _, x := range p.model.messages {
						if x.showsAt > now {
							changes = append(changes, min(x.showsAt, x.sent+p.model.limits.Retention))
						}
					}
					if wake, ok := p.core.NextWake(); ok != (changes != nil) || ok && wake != slices.Min(changes) {
						t.Fatalf("the next wake is %v (%v), want the least of %v", wake, ok, changes)
					}
				}
			},
		})
	})
}

func TestVisibilityEndsTwelveHoursAfterTheReceive(t *testing.T) {
	c := NewCore[int](Limits{})
	c.Send(0, 1, 0)
	got, _ := c.Receive(time.Hour, time.Minute)
	if err := c.ChangeVisibility(time.Hour+time.Second, got.Handle, MaxVisibility); !errors.Is(err, ErrRefused) {
		t.Errorf("a second too long gave %v", err)
	}
	if err := c.ChangeVisibility(time.Hour+time.Second, got.Handle, MaxVisibility-time.Second); err != nil {
		t.Error(err)
	}
}

// BenchmarkCore sends, receives and deletes one message beside a standing backlog.
func BenchmarkCore(b *testing.B) {
	for name, backlog := range map[string]int{"backlog=1000": 1000, "backlog=5000000": 5_000_000} {
		b.Run(name, func(b *testing.B) {
			c, now := NewCore[uint64](Limits{}), time.Duration(0)
			for range backlog {
				c.Send(now, 0, 0)
			}
			for b.Loop() {
				now++
				c.Send(now, 0, 0)
				got, _ := c.Receive(now, time.Minute)
				c.Delete(got.Handle)
			}
		})
	}
}
