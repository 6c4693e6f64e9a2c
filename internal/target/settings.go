package target

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// The stores that a scenario can name, besides a postgres:// URL.
const (
	SQLite = "sqlite"
	Memory = "memory"
)

// The limits of a service block.
const (
	MaxReplicas = 64
	MaxAttempts = 1000 // the highest maxReceiveCount that SQS takes
)

// Settings is a scenario's service block. It configures the reference service.
// Another target sees only MaxAttempts, Timeout and Backoff, as variables.
type Settings struct {
	Store       string           `yaml:"store" help:"sqlite, memory, a postgres:// URL, or a $VARIABLE that holds one."`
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

// Validate refuses settings that the service could not start with.
func (s Settings) Validate() error {
	switch {
	case s.Replicas < 1 || s.Replicas > MaxReplicas:
		return problem("replicas", "use 1 to %d", MaxReplicas)
	case s.Replicas > 1 && s.Store == Memory:
		return problem("replicas", "replicas cannot share a store in memory: use sqlite or a postgres:// URL")
	case s.MaxAttempts < 1 || s.MaxAttempts > MaxAttempts:
		return problem("max_attempts", "use 1 to %d", MaxAttempts)
	case s.Timeout <= 0:
		return problem("timeout", "it must be above 0s")
	case s.Lease < units.Duration(time.Second):
		return problem("lease", "it must be at least 1s, since SQS counts whole seconds")
	case len(s.Backoff) == 0:
		return problem("backoff", "give at least one wait, such as [1s]")
	case s.Concurrency < 0:
		return problem("concurrency", "it cannot be negative")
	case s.EndpointConcurrency < 0:
		return problem("endpoint_concurrency", "it cannot be negative")
	}
	for i, network := range s.AllowNetwork {
		if _, err := netip.ParsePrefix(network); err != nil {
			return problem("allow_network."+strconv.Itoa(i), "%.60q is not a range, such as 10.0.0.0/8", network)
		}
	}
	return yamlfile.At("store", validateStore(s.Store))
}

// validateStore quotes nothing that could be a URL, which may hold a password.
func validateStore(store string) error {
	if _, isVariable := storeVariable(store); isVariable || store == SQLite || store == Memory {
		return nil
	}
	if nearest := units.Suggest(store, []string{SQLite, Memory}); nearest != "" {
		return units.Unknown("store", store, []string{SQLite, Memory})
	}
	if _, err := parsePostgres(store); err != nil {
		return errors.New("use sqlite, memory, a postgres:// URL, or a $VARIABLE that holds one")
	}
	return nil
}

// Waits is the wait before each of the retries that MaxAttempts allows.
func (s Settings) Waits() []time.Duration {
	waits := make([]time.Duration, s.MaxAttempts-1)
	for i := range waits {
		waits[i] = time.Duration(s.Backoff[min(i, len(s.Backoff)-1)])
	}
	return waits
}

func problem(key, format string, args ...any) error {
	return yamlfile.At(key, fmt.Errorf(format, args...))
}
