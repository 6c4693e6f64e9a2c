package service

import (
	"fmt"
	"math"
	"syscall"
)

const (
	ownDescriptors   = 32 // for the store, the log and the runtime
	leastDescriptors = 80
	// An attempt has a connection, and may leave an idle one behind.
	descriptorsPerAttempt = 2
	// Sends, polls, deletes and changes of visibility, and the DLQ's polls and deletes.
	kindsOfQueueCall = 6
	mostQueueCalls   = 64
)

// shares is how a replica divides its descriptors, so that no part can starve another.
type shares struct{ attempts, queueCalls, apiConnections int }

// divide gives an eighth at most to the queue, a quarter at least to the API, and the rest to attempts.
func divide(descriptors, concurrency int) shares {
	free := descriptors - ownDescriptors
	queueCalls := min(free/8/kindsOfQueueCall, mostQueueCalls)
	left := free - queueCalls*kindsOfQueueCall
	attempts := min((left-free/4)/descriptorsPerAttempt, concurrency)
	return shares{attempts, queueCalls, left - attempts*descriptorsPerAttempt}
}

// fit divides the process's limit, which Go has already raised as far as it may.
func (s *service) fit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	descriptors := int(min(limit.Cur, math.MaxInt32))
	if descriptors < leastDescriptors {
		return fmt.Errorf("the limit on open files is %d, and the service needs %d at least: raise it with ulimit -n", descriptors, leastDescriptors)
	}
	if s.shares = divide(descriptors, s.Concurrency); s.shares.attempts < s.Concurrency {
		s.log.Warn().Int("openFiles", descriptors).Int("concurrency", s.shares.attempts).
			Msg("--concurrency is lowered to fit the limit on open files: allow four for each attempt")
	}
	return nil
}
