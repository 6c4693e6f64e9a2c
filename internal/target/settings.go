package target

import (
	"time"

	"github.com/hookforge/hookforge/internal/units"
)

// The stores that a scenario can name, besides a postgres:// URL.
const (
	SQLite = "sqlite"
	Memory = "memory"
)

const (
	maxReplicas = 64
	maxAttempts = 1000 // the highest maxReceiveCount that SQS takes
)

// Settings is a scenario's service block. It configures the reference service.
// Another target sees only MaxAttempts, Timeout and Backoff, as variables.
type Settings struct {
	Store       string           `yaml:"store" help:"sqlite, memory, or a postgres:// URL."`
	Replicas    int              `yaml:"replicas" help:"Processes that share the store and the queue."`
	Timeout     units.Duration   `yaml:"timeout" help:"The longest that one attempt may take."`
	MaxAttempts int              `yaml:"max_attempts" help:"Attempts for each delivery, the first included."`
	Backoff     []units.Duration `yaml:"backoff" help:"The wait before each retry. The last one repeats."`
	Lease       units.Duration   `yaml:"lease" help:"How long a job stays hidden after its worker dies."`

	Concurrency         int            `yaml:"concurrency,omitempty" help:"Attempts under way in one replica."`
	EndpointConcurrency int            `yaml:"endpoint_concurrency,omitempty" help:"Attempts under way to one endpoint from one replica."`
	RateLimit           units.Rate     `yaml:"rate_limit,omitempty" help:"Events that one replica accepts; the rest get 429."`
	Retention           units.Duration `yaml:"retention,omitempty" help:"How long finished events are kept."`
	AllowNetwork        []string       `yaml:"allow_network,omitempty" help:"Private ranges that endpoints may be in."`
}

// DefaultSettings are short, so that scenarios take seconds.
func DefaultSettings() Settings {
	return Settings{
		Store:       SQLite,
		Replicas:    1,
		Timeout:     units.Duration(2 * time.Second),
		MaxAttempts: 4,
		Backoff:     []units.Duration{units.Duration(time.Second)},
		Lease:       units.Duration(3 * time.Second),
	}
}
