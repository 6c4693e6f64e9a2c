package port

import (
	"errors"
	"syscall"
	"testing"
)

func TestAReservedPortIsNotGivenTwice(t *testing.T) {
	reserved, err := Reserve()
	if err != nil {
		t.Fatal(err)
	}
	defer reserved.Release()
	if _, err := try(reserved.Number); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("got %v", err)
	}
}
