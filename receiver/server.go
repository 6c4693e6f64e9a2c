package receiver

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hookforge/hookforge/internal/history"
)

// Config describes the receiver of one run.
type Config struct {
	Run      string
	Seed     uint64
	Planned  int
	Layout   *history.Layout
	Groups   []Group // as in the layout
	Delivery Delivery
	// Payload appends an event's payload as it was published, marker included.
	// It is called from many goroutines, and also for history.Canary.
	Payload func(dst []byte, event int) []byte

	Clock *history.Clock
	// Sink gets each attempt before the sender gets its answer, so it must be quick.
	Sink history.Sink
	// OnRequest, if set, gets each request that brings an endpoint an event or a canary,
	// before it is answered. It is called from many goroutines.
	OnRequest func(Request)
	// OnHold, if set, gets the number of each attempt that begins to be held, by a rule's delay or by an endless answer.
	OnHold func(attempt int)

	Listen string // a host, with or without a port; by default a free port on loopback
	Host   string // the name that the sender reaches it by; by default that of Listen
	TLS    *TLS
}

// Group is what the endpoints of one group have in common.
type Group struct {
	Rules       []Rule
	Query       string // of their URLs
	Certificate Certificate
}

// Server is the receiver of one run: it knows events by their marker, and records each attempt.
type Server struct {
	config  Config
	decider *Decider
	scheme  *scheme // nil if requests are not signed
	ca      []byte

	ports      []*port // the first is shared by the groups that need none of their own
	groupPorts []*port

	endpoints   []endpoint
	canary      canary
	counts      attemptCounts
	connections []atomic.Int64 // by group
	open        atomic.Int64
	strays      atomic.Int64
	leaks       leaks
	shown       shownCounts

	failedHandshakes atomic.Int64
	outOfDescriptors atomic.Bool

	closing          chan struct{}
	closeOnce        sync.Once
	outages, running sync.WaitGroup
}

// Start listens. Until Begin, every port is open.
func Start(config Config) (_ *Server, err error) {
	var rules [][]Rule
	for _, group := range config.Groups {
		if err := ValidateRules(group.Rules); err != nil {
			return nil, err
		}
		rules = append(rules, group.Rules)
	}
	s := &Server{
		config:      config,
		decider:     NewDecider(config.Seed, config.Layout, config.Planned, rules),
		endpoints:   make([]endpoint, config.Layout.Endpoints()),
		connections: make([]atomic.Int64, len(rules)),
		leaks:       leaks{at: map[int]history.Leak{}},
		counts:      attemptCounts{pages: map[int]*[pageSize]uint16{}},
		canary:      canary{arrived: make(chan struct{})},
		closing:     make(chan struct{}),
	}
	if s.scheme, err = config.Delivery.scheme(); err != nil {
		return nil, err
	}
	if err := s.listen(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

const loopback = "127.0.0.1"

func (s *Server) listen() error {
	bind, number, err := net.SplitHostPort(s.config.Listen)
	if err != nil {
		bind, number = cmp.Or(strings.Trim(s.config.Listen, "[]"), loopback), "0"
	}
	host := cmp.Or(strings.Trim(s.config.Host, "[]"), bind)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = loopback
	}
	signer, usual, err := s.config.TLS.config(host)
	if err != nil {
		return fmt.Errorf("the receiver's certificate: %w", err)
	}
	s.ca = signer.pem()
	shared, listener, err := s.addPort(net.JoinHostPort(bind, number), host, usual)
	if err != nil {
		return err
	}
	shared.open(listener)
	for i, group := range s.config.Groups {
		p, secure := shared, usual
		if group.Certificate != "" {
			if secure, err = signer.issue(host, group.Certificate); err != nil {
				return err
			}
		}
		if group.Certificate != "" || len(s.decider.groups[i].shut) > 0 {
			if p, listener, err = s.addPort(net.JoinHostPort(bind, "0"), host, secure); err != nil {
				return err
			}
			if err := p.reserve(listener); err != nil {
				listener.Close()
				return fmt.Errorf("the receiver cannot reserve a port: %w", err)
			}
			p.open(listener)
		}
		s.groupPorts = append(s.groupPorts, p)
	}
	return nil
}

func (s *Server) addPort(address, host string, secure *tls.Config) (*port, net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("the receiver cannot listen: %w", err)
	}
	protocol := "http://"
	if secure != nil {
		protocol = "https://"
	}
	number := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	p := &port{server: s, tls: secure, address: listener.Addr().String(), base: protocol + net.JoinHostPort(host, number), links: map[*link]struct{}{}}
	s.ports = append(s.ports, p)
	return p, listener, nil
}

// CA is the PEM certificate that the sender must trust if TLS is auto, and to tell what is wrong with one that is Expired or has the WrongName.
func (s *Server) CA() []byte { return s.ca }

// Open is the number of requests that have arrived and are not yet recorded.
func (s *Server) Open() int { return int(s.open.Load()) }

// Stats is what a Server counts beside the attempts.
type Stats struct {
	Connections      []int          // that carried an attempt, by group
	Concurrency      []int          // the most requests open at one endpoint, by group
	Strays           int            // requests that were neither an attempt nor the canary
	FailedHandshakes int            // connections on which TLS was never established
	Handshakes       []int          // begun at a certificate that should be refused, by group
	Leaks            []history.Leak // once it is closed
	OutOfDescriptors bool           // a connection could not be accepted for lack of them
}

// Stats may be read at any time.
func (s *Server) Stats() Stats {
	stats := Stats{
		Concurrency: make([]int, len(s.connections)), Handshakes: make([]int, len(s.connections)),
		Strays: int(s.strays.Load()), OutOfDescriptors: s.outOfDescriptors.Load(),
		FailedHandshakes: int(s.failedHandshakes.Load()), Leaks: s.leaks.largest(),
	}
	for group := range s.connections {
		stats.Connections = append(stats.Connections, int(s.connections[group].Load()))
	}
	for i, group := range s.config.Groups {
		if group.Certificate != "" {
			stats.Handshakes[i] = int(s.groupPorts[i].accepted.Load())
		}
	}
	for i := range s.endpoints {
		peak := &stats.Concurrency[s.config.Layout.TopicOf(i).Group]
		*peak = max(*peak, int(s.endpoints[i].peak.Load()))
	}
	return stats
}

// Close ends and records the attempts that are held. Once it returns, the Sink gets nothing more.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		close(s.closing)
		s.outages.Wait()
		for _, p := range s.ports {
			p.shut(closed)
			for _, anchor := range p.anchors {
				anchor.Close()
			}
		}
		s.running.Wait()
	})
}
