package policy

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	prompt   = Ending{Outcome: Success}
	slow     = Ending{Outcome: Success, Took: promptWithin}
	timedOut = Ending{Outcome: Failure, TimedOut: true}
)

// Each job is the number of its lane.
func testScheduler(concurrency, perEndpoint, endpoints int) (*Scheduler[int], []*Lane[int]) {
	lanes := make([]*Lane[int], endpoints)
	for i := range lanes {
		lanes[i] = NewLane[int](1, 1)
	}
	return NewScheduler[int](Slots{concurrency, perEndpoint}, 10*time.Second), lanes
}

// after gives lanes one attempt each, which ends so.
func after(t *testing.T, s *Scheduler[int], e Ending, lanes ...*Lane[int]) {
	t.Helper()
	for _, l := range lanes {
		if !s.TryStart(l, epoch) {
			t.Fatal("no slot was free")
		}
		s.End(l, e, epoch)
	}
}

// fill lets lanes take slots in turn, for as long as they get any.
func fill(s *Scheduler[int], lanes ...*Lane[int]) (held int) {
	for range s.slots.Concurrency {
		for _, l := range lanes {
			if s.TryStart(l, epoch) {
				held++
			}
		}
	}
	return held
}

func TestEveryWaitingJobIsServedWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		concurrency, perEndpoint := rapid.IntRange(1, 8).Draw(t, "concurrency"), rapid.IntRange(1, 8).Draw(t, "perEndpoint")
		jobs := rapid.SliceOfN(rapid.IntRange(0, 4), 1, 60).Draw(t, "jobs")
		s, lanes := testScheduler(concurrency, perEndpoint, 5)
		var running []int
		serve := func() {
			for job := range s.Turns(epoch) {
				running = append(running, job)
			}
		}
		for _, job := range jobs {
			s.Wait(lanes[job], job)
			serve()
		}
		for range jobs {
			if len(running) == 0 || len(running) > concurrency || slices.ContainsFunc(lanes, func(l *Lane[int]) bool { return l.running > perEndpoint }) {
				t.Fatalf("the attempts are %v while jobs wait", running)
			}
			i := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			if e := rapid.SampledFrom([]*Ending{nil, &prompt, &slow, &timedOut}).Draw(t, "how"); e == nil {
				s.Cancel(lanes[running[i]], epoch)
			} else {
				s.End(lanes[running[i]], *e, epoch)
			}
			running = slices.Delete(running, i, i+1)
			serve()
		}
		if s.running != 0 || s.timingOut != 0 {
			t.Fatalf("left with %+v", s)
		}
	})
}

// Every endpoint always has a job waiting, so a scheduler that favoured some would never serve the others.
func TestUnderEndlessLoadTheLimitsHoldAndNoEndpointStarves(t *testing.T) {
	const tick, timeout, length = 50 * time.Millisecond, 2 * time.Second, 3 * time.Minute
	type attempt struct {
		lane int
		ends time.Time
		Ending
	}
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		concurrency, perEndpoint, n := 1+r.IntN(40), 1+r.IntN(40), 1+r.IntN(12)
		s, lanes := testScheduler(concurrency, perEndpoint, n)
		hangs, limits := make([]float64, n), make([]float64, n)
		held, started, last, resumes := make([]int, n), make([]int, n), slices.Repeat([]time.Time{epoch}, n), make([]time.Time, n)
		for i, l := range lanes {
			hangs[i], limits[i] = []float64{0, 0, 0.2, 1}[r.IntN(4)], []float64{0, 0, 3}[r.IntN(3)]
			l.SetRateLimit(limits[i])
			s.Wait(l, i)
		}
		var running []attempt
		for now := epoch; now.Sub(epoch) < length; now = now.Add(tick) {
			running = slices.DeleteFunc(running, func(a attempt) bool {
				if !a.ends.After(now) {
					held[a.lane]--
					s.End(lanes[a.lane], a.Ending, now)
				}
				return !a.ends.After(now)
			})
			for i, at := range resumes {
				if !at.IsZero() && !at.After(now) {
					resumes[i] = time.Time{}
					s.Resume(lanes[i])
				}
			}
			for i, pause := range s.Turns(now) {
				if pause > 0 {
					resumes[i] = now.Add(pause)
					continue
				}
				e := Ending{Outcome: Success, Took: time.Duration(r.Int64N(int64(timeout)))}
				if r.Float64() < hangs[i] {
					e = Ending{Outcome: Failure, Took: timeout, TimedOut: true}
				}
				running, held[i], started[i], last[i] = append(running, attempt{i, now.Add(e.Took), e}), held[i]+1, started[i]+1, now
				s.Wait(lanes[i], i)
			}
			if len(running) > concurrency || slices.Max(held) > perEndpoint || int(s.Free()) != concurrency-len(running) {
				t.Fatalf("seed %d: %v are held of %d, %d each, and %v are free", seed, held, concurrency, perEndpoint, s.Free())
			}
			for i := range lanes {
				// At worst its own attempt, and one for each endpoint in both lines, last the whole timeout.
				if waited := now.Sub(last[i]); waited > time.Duration(2*n+1)*(timeout+tick) {
					t.Fatalf("seed %d: endpoint %d of %d has waited %v", seed, i, n, waited)
				}
				if limits[i] > 0 && float64(started[i]) > 1+limits[i]*now.Sub(epoch).Seconds() {
					t.Fatalf("seed %d: %d attempts in %v", seed, started[i], now.Sub(epoch))
				}
			}
		}
	}
}

func TestEndpointsThatTimeOutShareHalfTheSlots(t *testing.T) {
	s, lanes := testScheduler(20, 20, 31)
	after(t, s, timedOut, lanes[1:]...)
	if held := fill(s, lanes[1:]...); held != 10 || !s.TryStart(lanes[0], epoch) {
		t.Errorf("they hold %d of 20", held)
	}
}

func TestAnEndpointThatAnswersAgainStopsWaitingBehindThoseThatTimeOut(t *testing.T) {
	s, lanes := testScheduler(20, 20, 5)
	after(t, s, timedOut, lanes...)
	fill(s, lanes...)
	s.Wait(lanes[1], 1)
	s.Wait(lanes[0], 0)
	s.Wait(lanes[1], 1)
	s.End(lanes[0], prompt, epoch)
	var served []int
	for job := range s.Turns(epoch) {
		served = append(served, job)
	}
	if !slices.Contains(served, 0) {
		t.Errorf("only %v were served", served)
	}
}

func TestSlowEndpointsLeaveSlotsForOthers(t *testing.T) {
	for _, endpoints := range []int{1, 4, 16} {
		s, lanes := testScheduler(128, 128, 1+endpoints)
		after(t, s, slow, lanes[1:]...)
		if held := fill(s, lanes[1:]...); held < 115 || fill(s, lanes[0]) < 4 {
			t.Errorf("%d endpoints hold %d of 128 slots", endpoints, held)
		}
	}
}

func TestStuckEndpointsLeaveRoomForOthers(t *testing.T) {
	for _, stuck := range []int{1, 50, 1000, 10_000} {
		s, lanes := testScheduler(1, 1, 1+stuck)
		for range MaxQueuedPerEndpoint + 1 {
			for _, l := range lanes[1:] {
				if s.Admits(l, epoch) {
					s.AddQueued(l, 1)
				}
			}
		}
		room := s.Room(lanes[0])
		if s.queued > MaxQueued || lanes[1].queued > MaxQueuedPerEndpoint || (stuck <= 1000 && room < 40) || room == 0 {
			t.Errorf("%d stuck endpoints hold %v jobs, and leave room for %d", stuck, s.queued, room)
		}
	}
}

func TestRoundsNeitherStarveTheirEndpointsNorGiveThemEverySlot(t *testing.T) {
	for name, test := range map[string]struct {
		others      float64 // slots that other endpoints keep busy
		hangs       bool    // or else its jobs end within a round
		least, most int     // jobs in fifty rounds
	}{
		"alone":                     {0, false, 50 * 900, 50 * 900},
		"beside slow ones":          {950, false, 50 * 25, 50 * 25},
		"hanging":                   {0, true, 900, 950},
		"hanging, beside slow ones": {950, true, 25, 25},
	} {
		s, _ := testScheduler(1000, 1000, 0)
		s.running = test.others
		total := 0
		for i := range 50 {
			now := epoch.Add(time.Duration(i) * RefillEvery)
			room := s.Round(now)
			s.RoundQueued(room, now)
			total += room
			if test.hangs {
				s.running += float64(room)
			}
		}
		if total < test.least || total > test.most {
			t.Errorf("%s: %d jobs", name, total)
		}
	}
}
