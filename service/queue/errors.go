package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

var (
	// ErrRefused marks an error that repeating the same call cannot cure.
	ErrRefused = errors.New("refused by the queue")
	// ErrStaleReceipt says that the message has left the queue. It is an ErrRefused.
	ErrStaleReceipt = fmt.Errorf("%w: the message is gone", ErrRefused)
	// ErrBadReceipt says that this queue never gave out the receipt. It is an ErrRefused.
	ErrBadReceipt = fmt.Errorf("%w: not a receipt of this queue", ErrRefused)
)

// failAll is the result of a batch call that failed as a whole.
func failAll(entries int, err error) []error {
	return slices.Repeat([]error{err}, entries)
}

// fail records one entry's error, if it has one, in the result of a batch call.
func fail(errs []error, entries, i int, err error) []error {
	if err == nil {
		return errs
	}
	if errs == nil {
		errs = make([]error, entries)
	}
	errs[i] = err
	return errs
}

// seconds rounds up, and takes a time that has already passed as zero.
func seconds(d time.Duration) int32 {
	const ceiling = 1 << 30 * time.Second // past every limit, yet within an int32
	return int32((min(max(d, 0), ceiling) + time.Second - 1) / time.Second)
}

func wholeSeconds(d time.Duration) time.Duration {
	return time.Duration(seconds(d)) * time.Second
}

// checkBatch says whether there is a call to make, and if not, gives its result.
func checkBatch(ctx context.Context, entries int) (errs []error, ok bool) {
	switch {
	case entries == 0:
		return nil, false
	case entries > MaxBatch:
		return failAll(entries, fmt.Errorf("%w: a batch holds %d entries, not %d", ErrRefused, MaxBatch, entries)), false
	case ctx.Err() != nil:
		return failAll(entries, ctx.Err()), false
	}
	return nil, true
}

func checkReceive(limit int, wait, visibility time.Duration) error {
	if limit < 1 || limit > MaxBatch || wait > MaxWait || visibility > MaxVisibility {
		return fmt.Errorf("%w: a receive takes 1 to %d messages, waits up to %v and hides for up to %v, not %d, %v and %v",
			ErrRefused, MaxBatch, MaxWait, MaxVisibility, limit, wait, visibility)
	}
	return nil
}
