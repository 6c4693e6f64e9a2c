package api

import (
	"errors"
	"net"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"
)

// Listener holds connections to Setup.Connections; further ones wait in the
// kernel's backlog. It also outlasts a failed accept, on which the server would end.
func (s Setup) Listener(l net.Listener) net.Listener {
	return netutil.LimitListener(patientListener{l, s.Log}, s.Connections)
}

type patientListener struct {
	net.Listener
	log zerolog.Logger
}

func (l patientListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		l.log.Error().Err(err).Str("dependency", "machine").Msg("could not accept a connection")
		time.Sleep(100 * time.Millisecond)
	}
}
