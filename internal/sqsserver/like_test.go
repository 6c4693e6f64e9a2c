package sqsserver

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func sendNumbers(t *testing.T, s *Server, from, to int) {
	for n := from; n < to; n++ {
		call(t, s, "SendMessage", fmt.Sprintf(`%s,"MessageBody":"%d"}`, q, n), "")
	}
}

func receiveNumbers(t *testing.T, s *Server) (numbers []int) {
	for _, m := range call(t, s, "ReceiveMessage", q+`,"MaxNumberOfMessages":10,"VisibilityTimeout":3600}`, "").Messages {
		n, _ := strconv.Atoi(m.Body)
		numbers = append(numbers, n)
	}
	return numbers
}

// batchesLikeAWS sends a backlog of numbers, and receives them all.
func batchesLikeAWS(t *testing.T, seed uint64, backlog int) (batches [][]int) {
	synctest.Test(t, func(t *testing.T) {
		s := withQueues(t, Options{Like: AWS, Seed: seed})
		sendNumbers(t, s, 0, backlog)
		for batch := receiveNumbers(t, s); batch != nil; batch = receiveNumbers(t, s) {
			batches = append(batches, batch)
		}
	})
	return batches
}

func TestLikeAWSGivesShortBatchesInAnyOrderAndRareDuplicates(t *testing.T) {
	const backlog = 5000
	batches, sizes := batchesLikeAWS(t, 1, backlog), map[int]bool{}
	for _, batch := range batches[:100] {
		sizes[len(batch)] = true
	}
	if len(sizes) != 10 {
		t.Errorf("under a backlog, batches had the sizes %v", sizes)
	}
	all := slices.Concat(batches...)
	if newest, oldest := slices.Max(all[:100]), slices.Min(all[backlog*9/10:]); newest < backlog*9/10 || oldest > backlog/2 {
		t.Errorf("the newest to come early was %d, and the oldest to come late %d", newest, oldest)
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(all))))
	if twice := len(all) - distinct; distinct != backlog || twice < 1 || twice > backlog/200 {
		t.Errorf("%d of %d messages came, and %d came twice", distinct, backlog, twice)
	}
}

func TestLikeAWSFollowsItsSeed(t *testing.T) {
	order := func(seed uint64) string { return fmt.Sprint(batchesLikeAWS(t, seed, 50)) }
	if first := order(1); first != order(1) || first == order(2) {
		t.Error("the seed does not decide the order")
	}
}

func TestLikeAWSStarvesNothingWhileTheBacklogGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, got := withQueues(t, Options{Like: AWS}), []int{}
		for round := range 100 {
			sendNumbers(t, s, round*30, round*30+30)
			got = append(got, receiveNumbers(t, s)...)
		}
		for n := range 30 {
			if !slices.Contains(got, n) {
				t.Errorf("message %d is still waiting", n)
			}
		}
	})
}

func TestOnlyLikeAWSTakesTimeAndLags(t *testing.T) {
	for like, want := range map[Like]string{Plain: "0s 1 1 1", AWS: "20ms 0 0 1"} {
		synctest.Test(t, func(t *testing.T) {
			s := withQueues(t, Options{Like: like})
			began := time.Now()
			sendNumbers(t, s, 0, 1)
			got := time.Since(began).String()
			if exact := s.Counts()["q"].Visible; exact != 1 {
				t.Errorf("like %v, the exact count is %d", like, exact)
			}
			for range 3 {
				got += " " + call(t, s, "GetQueueAttributes", q+`,"AttributeNames":["All"]}`, "").Attributes["ApproximateNumberOfMessages"]
				time.Sleep(countPeriod)
			}
			if got != want {
				t.Errorf("like %v, the round trip and the counts are %s, want %s", like, got, want)
			}
		})
	}
}
