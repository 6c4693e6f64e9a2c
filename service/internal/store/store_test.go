package store

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/service/internal/storetest"
	"github.com/hookforge/hookforge/service/policy"
)

var backEnds = map[string]func(testing.TB) string{
	"memory":   func(testing.TB) string { return Memory },
	"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "a b?#%é.db") },
	"postgres": func(t testing.TB) string { return storetest.Schema(t, testenv.Postgres(t)) },
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, location string) *Store {
	s, err := Open(t.Context(), Options{location, time.Minute, time.Now})
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func onEach(t *testing.T, test func(*testing.T, *Store)) {
	for name, location := range backEnds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t, location(t)))
		})
	}
}

// seed publishes events to new endpoints, and returns the deliveries, oldest first.
func seed(t *testing.T, s *Store, endpoints, events int) (keys []Key) {
	for range endpoints {
		_, err := s.CreateEndpoint(Endpoint{URL: "http://shop.test", AllTypes: true})
		check(t, err)
	}
	for range events {
		p := &Publication{Type: "a", Payload: []byte("{}")}
		check(t, s.Publish(p))
		for _, e := range p.Routes {
			keys = append(keys, Key{p.ID, e.ID})
		}
	}
	return keys
}

func TestReplicasOpenAtOnceAndLoseNoUpdate(t *testing.T) {
	for _, name := range []string{"sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			location, replicas := backEnds[name](t), make([]*Store, 3)
			var all sync.WaitGroup
			for i := range replicas {
				all.Go(func() { replicas[i] = open(t, location) })
			}
			all.Wait()
			keys := seed(t, replicas[0], 5, 1)
			for i := range 60 {
				all.Go(func() {
					mine := append(slices.Clone(keys), Key{1, 1})
					if i%2 == 0 {
						slices.Reverse(mine)
					}
					if err := replicas[i%3].UpdateAll(mine, func(d *policy.Delivery, _ *Endpoint) { d.Attempts++ }); err != nil {
						t.Error(err)
					}
				})
			}
			all.Wait()
			event, err := replicas[1].Event(t.Context(), keys[0].Event)
			check(t, err)
			for i := range keys {
				if got := event.Deliveries[i].Attempts; got != 60 {
					t.Errorf("%d of 60 updates were kept", got)
				}
			}
		})
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	location := backEnds["sqlite"](t)
	_, err := open(t, location).db.Exec(`INSERT INTO hookforge_migrations (version_id, is_applied) VALUES (999, true)`)
	check(t, err)
	if _, err := Open(t.Context(), Options{location, time.Minute, time.Now}); !strings.Contains(fmt.Sprint(err), "version 999") {
		t.Errorf("got %v", err)
	}
}

func TestOutbox(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		keys, now := seed(t, s, 1, 6), time.Now().Add(time.Second).Truncate(time.Microsecond)
		id, later := keys[0].Endpoint, now.Add(time.Hour)
		check(t, s.UpdateAll(keys[:2], func(d *policy.Delivery, _ *Endpoint) { d.Enqueue(now) }))
		check(t, s.UpdateAll(keys[2:3], func(d *policy.Delivery, _ *Endpoint) { d.Due = later }))

		queued, err := s.Queued(t.Context(), []EndpointID{id, 1})
		if check(t, err); !maps.Equal(queued, map[EndpointID]int{id: 2, 1: 0}) {
			t.Errorf("counted %v", queued)
		}
		first, err := s.First(t.Context(), policy.Outbox, map[EndpointID]int{id: 3, 1: 3})
		if check(t, err); !slices.EqualFunc(first, keys[3:], func(o Owed, key Key) bool {
			return o.Key == key && o.Due.Sub(key.Event.Created()).Abs() < time.Millisecond
		}) {
			t.Errorf("got %v", first)
		}
		check(t, s.UpdateAll(keys, func(d *policy.Delivery, _ *Endpoint) { d.Enqueue(now) }))
		backlogs, err := s.Survey(t.Context())
		if check(t, err); len(backlogs) != 1 || backlogs[id] != (Backlog{5, later}) {
			t.Errorf("surveyed %v", backlogs)
		}
		check(t, s.UpdateAll(keys[:1], func(d *policy.Delivery, _ *Endpoint) { d.LeaseEnd = later }))
		late, err := s.Overdue(t.Context(), later, 10, func(d Delivery) bool { return d.Key == keys[1] })
		if check(t, err); len(late) != 3 {
			t.Errorf("overdue: %v", late)
		}
	})
}

func TestListingsPageThroughEveryFilter(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		keys := seed(t, s, 3, 8)
		slices.Reverse(keys)
		states := []policy.Delivery{
			{Place: policy.Outbox}, {Status: policy.Retrying, Place: policy.Queue}, {Status: policy.Delivered}, {Status: policy.Dead}, {Place: policy.Queue},
		}
		for i := range keys {
			check(t, s.UpdateAll(keys[i:i+1], func(d *policy.Delivery, _ *Endpoint) { *d = states[i%5] }))
		}
		for _, status := range []*policy.Status{nil, new(policy.Pending), new(policy.Retrying), new(policy.Delivered), new(policy.Dead)} {
			for _, endpoint := range []EndpointID{0, keys[1].Endpoint} {
				var want []Key
				for i, key := range keys {
					if (status == nil || *status == states[i%5].Status) && (endpoint == 0 || endpoint == key.Endpoint) {
						want = append(want, key)
					}
				}
				if got := walk(t, s, Filter{Status: status, Endpoint: endpoint, Limit: 2}); !slices.Equal(got, want) {
					t.Errorf("%v of %v: got %v, want %v", status, endpoint, got, want)
				}
			}
		}
	})
}

func walk(t testing.TB, s *Store, f Filter) (keys []Key) {
	for {
		page, next, err := s.Deliveries(t.Context(), f)
		check(t, err)
		for _, d := range page {
			keys = append(keys, d.Key)
		}
		if f.Before = next; next == (Key{}) {
			return keys
		}
	}
}

// fill adds n events from 1970, each with a delivery. The arguments are SQL in the event's number, i.
func fill(t testing.TB, s *Store, n int, endpoint, status, place string) {
	numbers := fmt.Sprintf(`WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < %d) `, n)
	for _, insert := range []string{
		`INSERT INTO events (id, type, payload) SELECT i, '', '1' FROM numbers`,
		fmt.Sprintf(`INSERT INTO deliveries SELECT i, %s, %s, 0, %s, 1, 0, 1, i, 0, 0 FROM numbers`, endpoint, status, place),
	} {
		var err error
		if s.private {
			err = s.transact(patiently, func(tx *session) error { return tx.exec(numbers + insert) })
		} else {
			_, err = s.db.Exec(numbers + insert) // which may take longer than a transaction is given
		}
		check(t, err)
	}
}

func TestListingsCrossWindows(t *testing.T) {
	defer func(window int) { listWindow = window }(listWindow)
	listWindow = 50
	for name, location := range backEnds {
		t.Run(name, func(t *testing.T) {
			s := open(t, location(t))
			fill(t, s, 230, `CASE WHEN i IN (1, 180, 181) THEN 2 ELSE 1 END`, `0`, `1`)
			if got := walk(t, s, Filter{Endpoint: 2, Limit: 5}); !slices.Equal(got, []Key{{181, 2}, {180, 2}, {1, 2}}) {
				t.Errorf("got %v", got)
			}
			if got := walk(t, s, Filter{Status: new(policy.Pending), Limit: 99}); len(got) != 230 {
				t.Errorf("got %d of 230", len(got))
			}
		})
	}
}

func TestPruneKeepsWhatIsOwedOrRecent(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		fill(t, s, 2500, `1`, `2`, `CASE WHEN i = 1001 THEN 1 ELSE 0 END`)
		keys, cutoff := seed(t, s, 2, 3), time.Now().Add(time.Minute)
		for i, ended := range []time.Time{time.Now(), time.Now(), time.Now(), cutoff, time.Now()} {
			check(t, s.Update(&Change{Key: keys[i], Attempt: &Attempt{Started: ended}, Apply: func(d *policy.Delivery, _ *Endpoint) {
				d.Abandon(policy.Rejected, ended)
			}}))
		}
		for after, first := EventID(0), true; first || after != 0; first = false {
			var err error
			after, err = s.Prune(after, cutoff)
			check(t, err)
		}
		if _, err := s.Event(t.Context(), keys[0].Event); !errors.Is(err, ErrNotFound) {
			t.Errorf("the finished event gave %v", err)
		}
		var left [3]int
		check(t, s.read(t.Context(), patiently, func(db *session) error {
			return db.query(`SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM deliveries), (SELECT count(*) FROM attempts)`).
				scanOne(&left[0], &left[1], &left[2])
		}))
		if left != [3]int{3, 5, 3} {
			t.Errorf("events, deliveries and attempts left: %v", left)
		}
	})
}

func TestEndpointWritesThatShareACommitAllApply(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		s.Attach(openRelay{})
		id := seed(t, s, 1, 1)[0].Endpoint
		var all sync.WaitGroup
		for range 50 {
			all.Go(func() {
				_, created := s.CreateEndpoint(Endpoint{AllTypes: true})
				created = errors.Join(created, s.Publish(&Publication{Endpoint: id, Payload: []byte("1")}))
				_, raised := s.UpdateEndpoint(id, func(e *Endpoint) { e.RateLimit++ })
				if missing := s.DeleteEndpoint(1); created != nil || raised != nil || !errors.Is(missing, ErrNotFound) {
					t.Error(created, raised, missing)
				}
			})
		}
		all.Wait()
		if routes, limit := len(seed(t, s, 0, 1)), s.Known(id).RateLimit; routes != 51 || limit != 50 {
			t.Errorf("%d endpoints, and %v of 50 updates", routes, limit)
		}
	})
}

func TestAPasswordIsNeverTakenForAHost(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://a:P@ss@w@127.0.0.1/b":            "a P@ss@w 127.0.0.1",
		"postgres://a:P%40ss@127.0.0.1:1,[::1]:2/b":  "a P@ss 127.0.0.1",
		"postgres://127.0.0.1/b?user=a@b&password=c": "a@b c 127.0.0.1",
		"postgres://a:p@ss/word@127.0.0.1/b":         "",
		"postgres://a:p@ss#word@127.0.0.1/b":         "",
		"postgres://a:p@ss?w=rd@127.0.0.1/b":         "",
		"postgres://a:12/word@127.0.0.1/b":           "",
	} {
		var got string
		if config, err := parseURL(address); err == nil {
			got = config.User + " " + config.Password + " " + config.Host
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", address, got, want)
		}
	}
}
