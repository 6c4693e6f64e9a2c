package target

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

const (
	defaultRetryWithin   = 30 * time.Second
	defaultChangesWithin = 5 * time.Second
)

// Promises are what the checks hold a sender to. One that is left out is not checked.
type Promises struct {
	MaxAttempts      Attempts       `yaml:"max_attempts" help:"The most attempts for one delivery, the first included; unlimited; or $max_attempts."`
	Permanent        []StatusSet    `yaml:"permanent" help:"Statuses that are not retried, such as [4xx, '!408', '!429']."`
	Backoff          Schedule       `yaml:"backoff" help:"The least wait before each retry; or $backoff_seconds."`
	RetryAfter       bool           `yaml:"retry_after" help:"Whether Retry-After is honoured."`
	FollowsRedirects *bool          `yaml:"follows_redirects" help:"false promises that no redirect is followed."`
	GoneDisables     bool           `yaml:"gone_disables" help:"Whether a 410 ends all of an endpoint's deliveries."`
	Timeout          Timeout        `yaml:"timeout" help:"When the sender gives up on an attempt; or $timeout_seconds."`
	RetryWithin      units.Duration `yaml:"retry_within" help:"The longest silence while a delivery is owed; 30s by default."`
	RecoversWithin   units.Duration `yaml:"recovers_within" help:"The longest silence after a kill or another fault, if that is above retry_within. It is added to the drain of a scenario that has one."`
	Order            string         `yaml:"order" enum:"endpoint" help:"With endpoint: at each, an event that was accepted before another was published is taken before it."`
	Jitter           bool           `yaml:"jitter" help:"Whether deliveries that failed together come back at different times."`
	VerifiesTLS      bool           `yaml:"verifies_tls" help:"Whether a certificate that is untrusted, expired or for another name is refused."`
	IdleConnections  int            `yaml:"idle_connections" min:"1" help:"How many it may keep to one endpoint while it opens others, as when each worker has its own; 128 by default."`
	ChangesWithin    units.Duration `yaml:"changes_within" help:"How long after one of the changes the sender may still go by what the endpoint was; 5s by default."`
}

// Validate refuses an order that no check knows.
func (p Promises) Validate() error {
	if p.Order != "" && p.Order != "endpoint" {
		return yamlfile.At("order", units.Unknown("order", p.Order, []string{"endpoint"}))
	}
	return nil
}

// fromScenario is the value of a promise that is written as its variable.
const fromScenario = -1

func isVariable(text []byte, name string) bool {
	return string(text) == "$"+name || string(text) == "${"+name+"}"
}

func orVariable(schema *jsonschema.Schema, name string) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schema, {Const: "$" + name}}}
}

// Attempts is a number, unlimited, or $max_attempts.
type Attempts int

const unlimited = -2

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Attempts) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	switch {
	case isVariable(text, varMaxAttempts):
		n = fromScenario
	case string(text) == "unlimited":
		n = unlimited
	case err != nil || n < 1 || n > MaxAttempts:
		return fmt.Errorf("use a whole number from 1 to %d, unlimited, or $%s", MaxAttempts, varMaxAttempts)
	}
	*a = Attempts(n)
	return nil
}

// JSONSchema describes the written forms.
func (Attempts) JSONSchema() *jsonschema.Schema {
	return orVariable(&jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer"}, {Const: "unlimited"}}}, varMaxAttempts)
}

// Timeout is a duration, or $timeout_seconds.
type Timeout units.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Timeout) UnmarshalText(text []byte) error {
	if isVariable(text, varTimeout) {
		*t = fromScenario
		return nil
	}
	if err := (*units.Duration)(t).UnmarshalText(text); err != nil {
		return fmt.Errorf("%w (or write $%s)", err, varTimeout)
	}
	return nil
}

// JSONSchema describes the written forms.
func (Timeout) JSONSchema() *jsonschema.Schema {
	return orVariable(units.Duration(0).JSONSchema(), varTimeout)
}

// Schedule is a list of waits, or $backoff_seconds.
type Schedule []units.Duration

// UnmarshalText reads the variable, or a single wait.
func (s *Schedule) UnmarshalText(text []byte) error {
	*s = Schedule{fromScenario}
	if !isVariable(text, varBackoff) && (*s)[0].UnmarshalText(text) != nil {
		return fmt.Errorf("use a list of waits, such as [1s, 5s], or $%s", varBackoff)
	}
	return nil
}

// JSONSchema describes the written forms.
func (Schedule) JSONSchema() *jsonschema.Schema {
	return orVariable(&jsonschema.Schema{Type: "array", Items: units.Duration(0).JSONSchema()}, varBackoff)
}

// StatusSet is a status (404) or a class (4xx). With a ! in front, it is taken out again.
type StatusSet string

var statusSet = regexp.MustCompile(`^!?[345](\d\d|xx|XX)$`)

// Validate checks the form.
func (s StatusSet) Validate() error {
	if !statusSet.MatchString(string(s)) {
		return fmt.Errorf(`%.20q is not a status from 300 to 599, a class such as 4xx, or an exception such as "!429"`, s)
	}
	return nil
}

// JSONSchema describes the written forms.
func (StatusSet) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer"}, {Type: "string", Pattern: statusSet.String()}}}
}

// expandStatuses lets an exception hold wherever it stands in the list.
func expandStatuses(sets []StatusSet) []int {
	var statuses []int
	for status := 300; status < 600; status++ {
		names := func(prefix string) bool {
			return slices.ContainsFunc(sets, func(s StatusSet) bool {
				digits, found := strings.CutPrefix(strings.TrimRight(string(s), "xX"), prefix)
				return found && strings.HasPrefix(strconv.Itoa(status), digits)
			})
		}
		if names("") && !names("!") {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

func (p Promises) resolve(s Settings, sees history.Sees) (history.Promises, error) {
	promised := history.Promises{
		MaxAttempts:     max(int(p.MaxAttempts), 0),
		Unlimited:       p.MaxAttempts == unlimited,
		Permanent:       expandStatuses(p.Permanent),
		Backoff:         durations(p.Backoff),
		RetryAfter:      p.RetryAfter,
		NoRedirects:     p.FollowsRedirects != nil && !*p.FollowsRedirects,
		GoneDisables:    p.GoneDisables,
		Timeout:         time.Duration(p.Timeout),
		RetryWithin:     time.Duration(p.RetryWithin),
		RecoversWithin:  time.Duration(p.RecoversWithin),
		Ordered:         p.Order != "",
		Jitter:          p.Jitter,
		VerifiesTLS:     p.VerifiesTLS,
		IdleConnections: p.IdleConnections,
		ChangesWithin:   cmp.Or(time.Duration(p.ChangesWithin), defaultChangesWithin),
	}
	if p.MaxAttempts == fromScenario {
		promised.MaxAttempts = s.MaxAttempts
	}
	if p.Timeout == fromScenario {
		promised.Timeout = time.Duration(s.Timeout)
	}
	if p.RetryWithin == 0 {
		promised.RetryWithin, promised.Assumed = defaultRetryWithin, true
	}
	if slices.Equal(p.Backoff, Schedule{fromScenario}) {
		// The profile cannot know each scenario's waits, nor so what its jitter adds to them.
		promised.Backoff = durations(s.Backoff)
		promised.RetryWithin = max(promised.RetryWithin, 2*slices.Max(promised.Backoff))
	}
	// In order, an event also waits behind another's retry, and its own record need not say so.
	knowsWaits := sees.Hurry || sees.StatusWaiting && !promised.Ordered
	if longest := slices.Max(append([]time.Duration{0}, promised.Backoff...)); promised.RetryWithin <= longest && !promised.Assumed && !knowsWaits {
		return promised, problem("retry_within", "%s is not above the longest backoff, %s, so a delivery that is only waiting would count as lost (for waits of minutes, add hurry or status.waiting)",
			units.Duration(promised.RetryWithin), units.Duration(longest))
	}
	return promised, nil
}

func durations(list []units.Duration) []time.Duration {
	var converted []time.Duration
	for _, d := range list {
		converted = append(converted, time.Duration(d))
	}
	return converted
}

// KnownFailure is "scenario/check". The check may be "expect", and the scenario "*".
type KnownFailure string

// Validate checks the form and the check's name.
func (k KnownFailure) Validate() error {
	scenario, name, found := strings.Cut(string(k), "/")
	if !found || scenario == "" {
		return errors.New("write scenario/check, as in redirect/no-loss")
	}
	if names := append(check.Names(), "expect"); !slices.Contains(names, name) {
		return units.Unknown("check", name, names)
	}
	return nil
}
