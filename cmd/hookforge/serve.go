package main

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/service"
)

type serveCommand struct {
	Listen address `env:"HOOKFORGE_LISTEN" default:"127.0.0.1:8080" help:"The API's address. A bare port is on loopback."`
	APIKey string  `env:"HOOKFORGE_API_KEY" placeholder:"KEY" help:"The key that callers send, of 16 characters or more. Without it, one is made and printed at the first start."`
	Store  string  `env:"HOOKFORGE_STORE" default:"hookforge.db" help:"A SQLite path, a postgres:// URL, or memory."`
	Queue  string  `env:"HOOKFORGE_QUEUE" default:"memory" help:"An SQS queue's URL, or memory."`
	DLQ    string  `env:"HOOKFORGE_DLQ" placeholder:"URL" help:"Where dead letters are read from. By default, the queue's redrive target."`

	Timeout     units.Duration   `env:"HOOKFORGE_TIMEOUT" default:"10s" help:"The longest that an attempt may take."`
	MaxAttempts int              `env:"HOOKFORGE_MAX_ATTEMPTS" placeholder:"N" help:"Attempts at a delivery. By default the SQS queue's maxReceiveCount, or 10 in memory."`
	Backoff     []units.Duration `env:"HOOKFORGE_BACKOFF" default:"5s,30s,2m,10m,30m,1h,4h,8h,10h" help:"The least wait before each retry. The last repeats."`
	Lease       units.Duration   `env:"HOOKFORGE_LEASE" default:"10s" help:"How long a dead replica's jobs stay hidden. Recovery from any fault scales with it."`
	Retention   units.Duration   `env:"HOOKFORGE_RETENTION" default:"168h" help:"How long finished events are kept."`

	Concurrency         int        `env:"HOOKFORGE_CONCURRENCY" default:"4096" help:"Attempts under way at once in this replica."`
	EndpointConcurrency int        `env:"HOOKFORGE_ENDPOINT_CONCURRENCY" default:"256" help:"The same, for one endpoint."`
	RateLimit           intakeRate `env:"HOOKFORGE_RATE_LIMIT" placeholder:"RATE" help:"Events that this replica accepts, as in 500/s. By default there is no limit."`
	AllowNetwork        []network  `env:"HOOKFORGE_ALLOW_NETWORK" placeholder:"CIDR" help:"Private ranges that endpoints may be in, as in 10.0.0.0/8."`
	Dev                 bool       `env:"HOOKFORGE_DEV" help:"Allow endpoints on loopback, for trying it out on one machine."`
}

// intakeRate also takes a bare number a second, as an endpoint's rateLimit is written.
type intakeRate struct{ units.Rate }

func (r *intakeRate) UnmarshalText(text []byte) error {
	if n, err := strconv.ParseFloat(string(text), 64); err == nil && !math.IsInf(n, 0) {
		r.Rate = units.Rate(n)
		return nil
	}
	return r.Rate.UnmarshalText(text)
}

// network is a range of addresses, or a single one.
type network struct{ netip.Prefix }

func (n *network) UnmarshalText(text []byte) (err error) {
	written := strings.TrimSpace(string(text))
	if single, err := netip.ParseAddr(written); err == nil {
		written = fmt.Sprint(single, "/", single.BitLen())
	}
	if n.Prefix, err = netip.ParsePrefix(written); err != nil {
		return fmt.Errorf("%q is not an address or a range, such as 10.0.0.0/8", text)
	}
	return nil
}

func (c *serveCommand) Help() string {
	return `Examples:
  hookforge serve --dev
  hookforge serve --listen 0.0.0.0:8080 --store postgres://hooks@db/hooks --queue https://sqs.eu-west-1.amazonaws.com/123456789012/jobs`
}

func (c *serveCommand) Run(ctx context.Context) error {
	defer runtime.KeepAlive(service.Ballast())
	config := c.config()
	config.Log = os.Stderr
	config.NewKey = func(key string) { fmt.Printf("API key: %s\nKeep it: it is not shown again.\n", key) }
	return service.Run(ctx, config)
}

func (c *serveCommand) config() service.Config {
	config := service.Config{
		Listen: string(c.Listen), APIKey: c.APIKey, Store: c.Store, Queue: c.Queue, DLQ: c.DLQ,
		Timeout: time.Duration(c.Timeout), MaxAttempts: c.MaxAttempts, Lease: time.Duration(c.Lease), Retention: time.Duration(c.Retention),
		Concurrency: c.Concurrency, EndpointConcurrency: c.EndpointConcurrency,
		RateLimit: float64(c.RateLimit.Rate), Dev: c.Dev,
	}
	for _, wait := range c.Backoff {
		config.Backoff = append(config.Backoff, time.Duration(wait))
	}
	for _, allowed := range c.AllowNetwork {
		config.AllowNetwork = append(config.AllowNetwork, allowed.Prefix)
	}
	return config
}
