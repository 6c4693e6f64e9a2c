// Package port keeps loopback ports for programs that start late, or start again.
package port

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// The kernel hands out no port in this range by itself, so no other socket
// takes one while its program is starting or lies dead.
const first, last = 20000, 32000

// Port is a TCP port. The UDP port of the same number is the lock on it, which any process sees.
type Port struct {
	Number int
	lock   net.PacketConn
}

// Reserve finds a free port, and keeps it until Release.
func Reserve() (Port, error) {
	for range 1000 {
		p, err := try(first + rand.IntN(last-first))
		if !errors.Is(err, syscall.EADDRINUSE) {
			return p, err
		}
	}
	return Port{}, fmt.Errorf("no port from %d to %d is free", first, last)
}

// Release lets others reserve it.
func (p Port) Release() { _ = p.lock.Close() }

func try(number int) (Port, error) {
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(number))
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return Port{}, err
	}
	trial, err := net.Listen("tcp", address)
	if err != nil {
		return Port{}, errors.Join(err, lock.Close())
	}
	return Port{number, lock}, trial.Close()
}
