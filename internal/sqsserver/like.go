package sqsserver

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hookforge/hookforge/service/queue"
)

// Like is how a Server behaves where SQS promises nothing.
type Like uint8

const (
	// Plain answers at once, with full batches, oldest first, no duplicates and exact counts.
	Plain Like = iota
	// AWS answers after RoundTrip, with short batches in any order, rare duplicates and counts that lag.
	AWS
)

var likeNames = []string{Plain: "plain", AWS: "aws"}

func (l Like) String() string { return likeNames[l] }

// Choices lets editors complete the names.
func (Like) Choices() []string { return likeNames }

// MarshalText gives the name that flags and scenarios use.
func (l Like) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads that name.
func (l *Like) UnmarshalText(text []byte) error {
	i := slices.Index(likeNames, string(text))
	if i < 0 {
		return fmt.Errorf("a queue can be like aws or plain, not %q", text)
	}
	*l = Like(i)
	return nil
}

// RoundTrip is what each call takes, beyond its own work.
func (l Like) RoundTrip() time.Duration {
	if l == AWS {
		return 20 * time.Millisecond
	}
	return 0
}

// countPeriod is how often lagging counts move. They are one to two periods old.
const countPeriod = 5 * time.Second

// laggingCounts shows each sample of a queue's counts only when the next is taken.
type laggingCounts struct {
	mu            sync.Mutex
	sampled       time.Time
	shown, newest queue.Counts
}

// read also takes the samples, so that no goroutine has to: each call on the queue begins with it.
func (l *laggingCounts) read(exact func() queue.Counts) queue.Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	age := time.Since(l.sampled)
	if age >= countPeriod {
		l.shown, l.newest, l.sampled = l.newest, exact(), time.Now()
	}
	if age >= 2*countPeriod { // no call has begun for a whole period
		l.shown = l.newest
	}
	return l.shown
}
