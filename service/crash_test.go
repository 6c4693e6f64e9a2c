package service

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// traffic publishes to endpoints whose outcomes are known, and remembers every 202.
type traffic struct {
	kinds                []*kind
	accepted, unanswered atomic.Int32
	unavailable          atomic.Int32
	stop                 func()
}

type kind struct {
	*receiver
	want   string
	hits   int // the fewest that can lead to want
	events []string
}

func startTraffic(t *testing.T, replicas []*process) *traffic {
	load := &traffic{kinds: []*kind{
		{receiver: newReceiver(t, statuses(200)), want: "DELIVERED", hits: 1},
		{receiver: newReceiver(t, statuses(500, 503, 200)), want: "DELIVERED", hits: 3},
		{receiver: newReceiver(t, statuses(400)), want: "DEAD rejected", hits: 1},
		{receiver: newReceiver(t, statuses(500)), want: "DEAD exhausted 3", hits: 3},
	}}
	var stopped atomic.Bool
	var publishers sync.WaitGroup
	for _, k := range load.kinds {
		body := eventFor(replicas[0].client().register(k.URL), `"`+strings.Repeat("x", 1000)+`"`)
		publishers.Go(func() {
			for i := 0; !stopped.Load(); i++ {
				switch got := replicas[i%len(replicas)].client().try("POST /v1/events", body); got.status {
				case 202:
					k.events = append(k.events, got.get("id"))
					load.accepted.Add(1)
				case 503:
					load.unavailable.Add(1)
				default:
					load.unanswered.Add(1)
				}
				time.Sleep(40 * time.Millisecond)
			}
		})
	}
	load.stop = func() {
		stopped.Store(true)
		publishers.Wait()
	}
	t.Cleanup(load.stop)
	return load
}

func awaitMore(t *testing.T, what string, count *atomic.Int32, n int32) {
	t.Helper()
	n += count.Load()
	eventually(t, "more publishes are "+what, func() bool { return count.Load() >= n })
}

// verify holds every 202 to its outcome. None may be dead with attempts to spare.
func (load *traffic) verify(t *testing.T, s client) {
	load.stop()
	for _, k := range load.kinds {
		for _, event := range k.events {
			if got, hits := s.settled(event), len(k.seen(event)); !strings.HasPrefix(got, k.want) || hits < k.hits {
				t.Fatalf("%s is %q after %d requests, want %q after %d or more", event, got, hits, k.want, k.hits)
			}
		}
	}
	t.Logf("%d accepted, %d unavailable, %d unanswered", load.accepted.Load(), load.unavailable.Load(), load.unanswered.Load())
}

func TestE2EFiftyKills(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		c.Lease = time.Second
		useSQS(t, &c)
		replicas := spawn(t, c, map[bool]int{true: 3, false: 1}[strings.HasPrefix(c.Store, "postgres")])
		load, random := startTraffic(t, replicas), rand.New(rand.NewPCG(1, 50))
		for range 50 {
			awaitMore(t, "accepted", &load.accepted, 2)
			time.Sleep(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
			replicas[random.IntN(len(replicas))].restart()
		}
		load.verify(t, replicas[0].client())
	})
}

func TestPlainServeDeliversAfterAKill(t *testing.T) {
	t.Parallel()
	c := DefaultConfig()
	c.Listen, c.Store, c.Dev = "127.0.0.1:0", filepath.Join(t.TempDir(), c.Store), true
	gate := make(chan struct{})
	p, r := spawn(t, c, 1)[0], newReceiver(t, held(gate))
	first := p.client()
	events := first.fanIn(first.register(r.URL), c.EndpointConcurrency+20)
	p.kill()
	close(gate)
	p.restart()
	second := p.client()
	if second.key != "" || !strings.HasPrefix(first.key, "hf_") || strings.Contains(p.log.String(), first.key) {
		t.Fatalf("the keys shown were %q and %q, want one, once, and not in the log", first.key, second.key)
	}
	second.key = first.key
	for _, event := range events {
		second.await(event, "DELIVERED")
	}
	if info, err := os.Stat(c.Store); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the database is %v, %v, want it private", info.Mode(), err)
	}
}

// A limit on the size of files stands in for the full disk, since it needs no privileges.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	replicas := spawn(t, testConfig(t), 1)
	p, load := replicas[0], startTraffic(t, replicas)
	awaitMore(t, "accepted", &load.accepted, 20)
	p.limit(syscall.RLIMIT_FSIZE, 1<<20)
	awaitMore(t, "refused", &load.unavailable, 100)
	p.client().must(503, "GET /readyz", "")
	p.client().must(200, "GET /healthz", "")
	p.limit(syscall.RLIMIT_FSIZE, math.MaxInt64)
	awaitMore(t, "accepted", &load.accepted, 20)
	p.client().awaitReady()
	load.verify(t, p.client())
}
