package store

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

func routes(t *testing.T, s *Store, eventType string) (ids []EndpointID) {
	t.Helper()
	p := &Publication{Type: eventType, Payload: []byte("1")}
	check(t, s.Publish(p))
	for _, e := range p.Routes {
		ids = append(ids, e.ID)
	}
	return ids
}

// Two replicas change endpoints and publish, while the database is now and then put back as it was.
// Either may sleep through a rewind, and through changes that take the revision past its own again.
func TestRoutingFollowsADatabaseThatIsRewound(t *testing.T) {
	for _, name := range []string{"sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			location, random := backEnds[name](t), rand.New(rand.NewPCG(1, 2))
			replicas, operator := []*Store{open(t, location), open(t, location)}, open(t, location)
			run := func(statements string) {
				_, err := operator.db.Exec(statements)
				check(t, err)
			}
			types, saved := map[EndpointID]string{}, map[EndpointID]string{}
			const backUp = `CREATE TABLE saved_endpoints AS SELECT * FROM endpoints; CREATE TABLE saved_counters AS SELECT * FROM counters`
			run(backUp)
			for step := range 600 {
				s, eventType, ids := replicas[random.IntN(2)], string(rune('a'+random.IntN(3))), slices.Sorted(maps.Keys(types))
				switch action := random.IntN(20); {
				case action == 0:
					run(`DROP TABLE saved_endpoints; DROP TABLE saved_counters; ` + backUp)
					saved = maps.Clone(types)
				case action < 3:
					run(`DELETE FROM endpoints; INSERT INTO endpoints SELECT * FROM saved_endpoints;
						DELETE FROM counters; INSERT INTO counters SELECT * FROM saved_counters`)
					types = maps.Clone(saved)
				case action < 8 || len(ids) == 0:
					e, err := s.CreateEndpoint(Endpoint{EventTypes: []string{eventType}})
					check(t, err)
					types[e.ID] = eventType
				case action < 11:
					id := ids[random.IntN(len(ids))]
					_, err := s.UpdateEndpoint(id, func(e *Endpoint) { e.EventTypes = []string{eventType} })
					check(t, err)
					types[id] = eventType
				case action < 14:
					id := ids[random.IntN(len(ids))]
					check(t, s.DeleteEndpoint(id))
					delete(types, id)
				default:
					want := slices.DeleteFunc(ids, func(id EndpointID) bool { return types[id] != eventType })
					if got := routes(t, s, eventType); !slices.Equal(got, want) {
						t.Fatalf("step %d: %s went to %v, want %v", step, eventType, got, want)
					}
				}
			}
		})
	}
}

func TestAChangeIsTakenInWithoutReadingTheOthersAndADeletionLeavesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		keys := seed(t, s, 2, 1)
		check(t, s.CatchUp())
		kept := s.Known(keys[0].Endpoint)
		for range 3 {
			e, err := s.CreateEndpoint(Endpoint{EventTypes: []string{"b"}})
			check(t, err)
			_, err = s.UpdateEndpoint(e.ID, func(e *Endpoint) { e.Closed = policy.Disabled })
			check(t, err)
			check(t, s.DeleteEndpoint(e.ID))
		}
		check(t, s.CatchUp())
		if d := &s.updates.endpoints; s.Known(kept.ID) != kept || len(d.byID) != 2 || len(d.byType) != 1 {
			t.Errorf("read again: %v; left: %v, %v", s.Known(kept.ID) != kept, d.byID, d.byType)
		}
	})
}

func TestSchemaOneOpensWhole(t *testing.T) {
	for _, name := range []string{"sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			location := backEnds[name](t)
			d, err := connect(Options{Location: location, Lease: time.Minute})
			check(t, err)
			defer d.db.Close()
			provider, err := d.migrations()
			check(t, err)
			_, err = provider.UpTo(t.Context(), 1)
			check(t, err)
			_, err = d.db.Exec(`UPDATE counters SET value = 3 WHERE name = 'revision';
				INSERT INTO endpoints VALUES (1, 1, 'http://all.test', '', 0, 'hookforge', 'whsec_a', '', 0, 0),
					(2, 2, 'http://paid.test', 'paid', 5, 'hookforge', 'whsec_b', '', 0, 0), (3, 3, '', '', 0, '', '', '', 0, 5);
				INSERT INTO events (id, type, payload) VALUES (7, 'paid', '{}');
				INSERT INTO deliveries VALUES (7, 2, 1, 0, 1, 1, 0, 1, 99, 0, 0)`)
			check(t, err)

			s := open(t, location)
			if paid, other := routes(t, s, "paid"), routes(t, s, "other"); !slices.Equal(paid, []EndpointID{1, 2}) || !slices.Equal(other, []EndpointID{1}) {
				t.Errorf("paid went to %v, and other to %v", paid, other)
			}
			if e := s.Known(2); e.Secret != "whsec_b" || e.RateLimit != 5 || e.AllTypes {
				t.Errorf("got %+v", e)
			}
			owed, err := s.First(t.Context(), policy.Outbox, map[EndpointID]int{2: 1})
			if check(t, err); !slices.Equal(owed, []Owed{{Key{7, 2}, time.UnixMicro(99)}}) {
				t.Errorf("owed: %v", owed)
			}
		})
	}
}
