package target

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// The kernel hands out no port in this range by itself, so no other socket
// takes one while its sender is starting or lies dead.
const firstPort, lastPort = 20000, 32000

// port is a loopback TCP port that is kept for a sender. The UDP port of the
// same number is the lock on it, which other runs see, in any process.
type port struct {
	number int
	lock   net.PacketConn
}

func reservePort() (port, error) {
	for range 1000 {
		p, err := tryPort(firstPort + rand.IntN(lastPort-firstPort))
		if !errors.Is(err, syscall.EADDRINUSE) {
			return p, err
		}
	}
	return port{}, fmt.Errorf("no port from %d to %d is free", firstPort, lastPort)
}

func tryPort(number int) (port, error) {
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(number))
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return port{}, err
	}
	trial, err := net.Listen("tcp", address)
	if err != nil {
		return port{}, errors.Join(err, lock.Close())
	}
	return port{number, lock}, trial.Close()
}
