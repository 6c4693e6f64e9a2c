package history

import "time"

// Format is the version of the history's records and of summary.json.
const Format = 1

// Revision counts the additions to the format that a reader must not take for absent. See Record.Upgrade.
const Revision = 2

// Header opens a history with all that is needed to judge it.
type Header struct {
	Format      int               `json:"format"`
	Revision    int               `json:"revision,omitempty"`
	Run         string            `json:"run"`
	Scenario    string            `json:"scenario"`
	Description string            `json:"description,omitempty"`
	Seed        uint64            `json:"seed"`
	Target      string            `json:"target"`
	SQS         string            `json:"sqs"`
	Version     string            `json:"version"`
	Started     time.Time         `json:"started"`
	Host        Host              `json:"host"`
	Labels      map[string]string `json:"labels,omitempty"`
	Rerun       string            `json:"rerun"`
	Forecast    *Forecast         `json:"forecast,omitempty"`

	Planned  int           `json:"planned"`
	LoadEnds time.Duration `json:"load_ends"`
	Warmup   time.Duration `json:"warmup,omitempty"`
	Groups   []Group       `json:"groups"`
	// Routes is the group of each of the first events, if a replayed log chose them.
	Routes []uint16 `json:"routes,omitempty"`
	// EndpointIDs are the sender's, by endpoint, if the target captures them.
	EndpointIDs []string `json:"endpoint_ids,omitempty"`
	ChaosSteps  int      `json:"chaos_steps,omitempty"`

	Promises      Promises `json:"promises"`
	Sees          Sees     `json:"sees"`
	Expect        []string `json:"expect,omitempty"`
	Assume        []string `json:"assume,omitempty"`
	Needs         []string `json:"needs,omitempty"` // those that the scenario names, which say what it is about
	MustFail      []string `json:"must_fail,omitempty"`
	KnownFailures []string `json:"known_failures,omitempty"` // check names, or "expect"
}

// Layout builds the run's layout. With Routes that takes time and memory, so keep the result.
func (h *Header) Layout() *Layout { return NewLayout(h.Groups).WithRoutes(h.Routes) }

// Scale is how many events each recorded one stands for: 1, except in a sampled forecast.
func (h *Header) Scale() float64 {
	if h.Forecast != nil && h.Forecast.Scale > 0 {
		return h.Forecast.Scale
	}
	return 1
}

// Host describes the machine without naming it.
type Host struct {
	OS    string `json:"os"`
	Arch  string `json:"arch"`
	CPUs  int    `json:"cpus"`
	Model string `json:"model,omitempty"`
}

// Forecast marks a history that was written in virtual time.
type Forecast struct {
	// Scale is how many of the scenario's events each simulated one stands for.
	Scale       float64  `json:"scale"`
	Assumptions []string `json:"assumptions"`
}

// Group is a set of endpoints that answer alike.
type Group struct {
	Name   string `json:"name"`
	Count  int    `json:"count"`
	Fanout bool   `json:"fanout,omitempty"`
	Weight int    `json:"weight"`
	// Varies is set if the rules' answers depend on when or how fast attempts come.
	Varies  bool     `json:"varies,omitempty"`
	Windows []Window `json:"windows,omitempty"`
	// Certificate says what is wrong with that of its endpoints, if anything is.
	Certificate string `json:"certificate,omitempty"`
}

// Window is a span in which a group's rules inject a fault.
type Window struct {
	From  time.Duration `json:"from"`
	To    time.Duration `json:"to,omitempty"` // 0 is never
	Label string        `json:"label"`        // such as "503" or "timeout"
	Shut  bool          `json:"shut,omitempty"`
}

// Promises are what the sender is held to. A zero field promises nothing.
type Promises struct {
	MaxAttempts  int             `json:"max_attempts,omitempty"`
	Permanent    []int           `json:"permanent,omitempty"` // every status that is not retried
	Backoff      []time.Duration `json:"backoff,omitempty"`   // the last one repeats
	RetryAfter   bool            `json:"retry_after,omitempty"`
	NoRedirects  bool            `json:"no_redirects,omitempty"`
	GoneDisables bool            `json:"gone_disables,omitempty"`
	Timeout      time.Duration   `json:"timeout,omitempty"`
	RetryWithin  time.Duration   `json:"retry_within"`
	// Assumed says that RetryWithin is only a default: it tells how long to wait, and fails nothing.
	Assumed     bool `json:"retry_within_assumed,omitempty"`
	Unlimited   bool `json:"unlimited_attempts,omitempty"` // it never gives up
	Ordered     bool `json:"ordered,omitempty"`            // at each endpoint
	Jitter      bool `json:"jitter,omitempty"`
	VerifiesTLS bool `json:"verifies_tls,omitempty"`
	// RecoversWithin stands in for RetryWithin after a step that ended or interrupted the sender, if it is longer.
	RecoversWithin time.Duration `json:"recovers_within,omitempty"`
	// IdleConnections is how many it may keep to one endpoint while it opens others.
	IdleConnections int `json:"idle_connections,omitempty"`
	// ChangesWithin is how long after a change of an endpoint the sender may still go by what it was.
	ChangesWithin time.Duration `json:"changes_within,omitempty"`
	// RateLimit is the most publishes a second that the scenario told the sender to accept.
	RateLimit float64 `json:"rate_limit,omitempty"`
}

// Sees says what the target lets the harness observe.
type Sees struct {
	Signature     bool `json:"signature,omitempty"`
	ID            bool `json:"id,omitempty"`
	Dead          bool `json:"dead,omitempty"`
	Status        bool `json:"status,omitempty"`
	StatusDead    bool `json:"status_dead,omitempty"`    // the status tells dead from open
	StatusWaiting bool `json:"status_waiting,omitempty"` // and a scheduled retry from both
	Hurry         bool `json:"hurry,omitempty"`          // the harness can make waiting retries due
}
