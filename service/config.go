package service

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// Memory, as Config.Store or Config.Queue, lasts only as long as the process.
const Memory = "memory"

// Config is the flags of `hookforge serve`, by whose names its errors go. Start from DefaultConfig.
type Config struct {
	Listen string
	APIKey string // empty for the one that the service makes on its first start
	Store  string // Memory, a SQLite path or a postgres:// URL
	Queue  string // Memory or an SQS queue URL
	DLQ    string // empty for the queue's redrive target

	Timeout     time.Duration
	MaxAttempts int // zero for the queue's maxReceiveCount
	Backoff     []time.Duration
	Lease       time.Duration
	Retention   time.Duration

	Concurrency         int
	EndpointConcurrency int
	RateLimit           float64 // events accepted a second; zero for no limit
	AllowNetwork        []netip.Prefix
	Dev                 bool // allows endpoints on loopback

	Log       io.Writer      // takes JSON lines, from many goroutines
	NewKey    func(string)   // is given an API key that the service has made, once
	Listening func(net.Addr) // or nil

	wall func() time.Time // stands in for the machine's clock in tests
}

// DefaultConfig is `hookforge serve` with no flags, and no output.
func DefaultConfig() Config {
	return Config{
		Listen: "127.0.0.1:8080", Store: "hookforge.db", Queue: Memory,
		Timeout: policy.DefaultTimeout, Backoff: policy.DefaultBackoff(), Lease: policy.DefaultLease, Retention: 7 * 24 * time.Hour,
		Concurrency: policy.DefaultConcurrency, EndpointConcurrency: policy.DefaultEndpointConcurrency,
		Log: io.Discard,
	}
}

func (c *Config) validate() error {
	var problems []error
	require := func(ok bool, flag, rule string) {
		if !ok {
			problems = append(problems, fmt.Errorf("--%s %s", flag, rule))
		}
	}
	require(c.Listen != "", "listen", "must be an address such as 127.0.0.1:8080")
	require(c.APIKey != "" || c.NewKey != nil, "api-key", "is required when there is nowhere to show a new one")
	require(!strings.ContainsFunc(c.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }), "api-key", "must be ASCII, without spaces or line breaks")
	require(c.APIKey == "" || len(c.APIKey) >= minKeyLength, "api-key", fmt.Sprintf("must have %d characters at least: openssl rand -hex 32 makes one", minKeyLength))
	require(c.Store != "", "store", "must be memory, a SQLite path or a postgres:// URL")
	require(c.DLQ == "" || c.Queue != Memory, "dlq", "needs an SQS --queue")
	require(!strings.HasSuffix(c.Queue, ".fifo"), "queue", "must be a standard queue, not a FIFO one")
	require(c.DLQ != c.Queue, "dlq", "must differ from --queue")
	require(c.Timeout > 0 && c.Timeout <= time.Hour, "timeout", "must be above zero, and at most 1h")
	require(c.MaxAttempts >= 0 && c.MaxAttempts <= 1000, "max-attempts", "must be from 1 to 1000")
	require(len(c.Backoff) > 0 && slices.Min(c.Backoff) >= 0 && slices.Max(c.Backoff) <= 365*24*time.Hour,
		"backoff", "must be one or more waits, each from 0s to a year")
	require(c.Lease >= time.Second && c.Lease <= time.Hour && c.Lease%time.Second == 0, "lease", "must be whole seconds, from 1s to 1h")
	require(c.Retention >= time.Second, "retention", "must be at least 1s")
	require(c.Concurrency > 0, "concurrency", "must be at least 1")
	require(c.EndpointConcurrency > 0, "endpoint-concurrency", "must be at least 1")
	require(c.RateLimit >= 0, "rate-limit", "must not be negative")
	return errors.Join(problems...)
}

// Ballast is for a process that does nothing but Run, and keeps it alive meanwhile.
// The service's heap is so small that the collector would run all the time; this
// spaces it out by a fixed amount, where a higher GOGC would multiply every peak.
func Ballast() []byte { return make([]byte, 48<<20) }
