package target

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/receiver"
)

// canaryWithin is long for a first attempt at an idle sender, and short for a person with a wrong address.
const canaryWithin = 10 * time.Second

// Plan is a profile under one scenario's settings.
type Plan struct {
	Name     string
	Promises history.Promises
	Sees     history.Sees
	Delivery receiver.Delivery
	Receiver Receiver // with the paths of its files resolved

	UsesQueues  bool // Start needs the run's queues
	MaxReceives int  // for their redrive policy
	External    bool // the harness does not start the sender, so runs would share it
	Reference   bool
	Replicas    int
	// StatusPerEndpoint says whether a status is that of one delivery, not of a whole event.
	StatusPerEndpoint bool
	UsesCA            bool
	// GivesURL says whether the sender is ever told where the receiver is.
	GivesURL bool
	// CanaryWithin is how long the canary may take to arrive.
	CanaryWithin time.Duration

	profile  *Profile
	settings Settings
	flags    []string
}

// Resolve applies a scenario's settings. It reads nothing and starts nothing.
func (p *Profile) Resolve(settings Settings) (Plan, error) {
	if err := settings.Validate(); err != nil {
		return Plan{}, yamlfile.At("service", err)
	}
	plan := Plan{
		Name: p.Name,
		Sees: history.Sees{
			Signature:     p.Delivery.Signature != nil,
			ID:            p.Delivery.HasID(),
			Dead:          p.Dead != nil,
			Status:        p.Status != nil,
			StatusDead:    p.Status != nil && len(p.Status.Dead) > 0,
			StatusWaiting: p.Status != nil && len(p.Status.Waiting) > 0,
			Hurry:         len(p.Hurry) > 0,
		},
		Delivery: p.Delivery,
		Receiver: p.Receiver,
		UsesQueues: p.Dead != nil && p.Dead.Queue != "" || p.Publish.Queue != "" ||
			slices.ContainsFunc(p.uses.all(), func(name string) bool { return slices.Contains(queueVariables, name) }),
		External:          p.external(),
		Reference:         p.Reference,
		Replicas:          1,
		StatusPerEndpoint: p.uses.narrowest("status") == endpointLevel,
		UsesCA:            slices.Contains(p.uses.all(), varCA),
		GivesURL:          slices.Contains(p.uses.all(), varURL) || p.uses.endpointsFile,
		CanaryWithin:      max(canaryWithin, time.Duration(p.ReadyWithin)),
		profile:           p,
		settings:          settings,
	}
	if tls := p.Receiver.TLS; tls != nil && !tls.Auto {
		plan.Receiver.TLS = &receiver.TLS{Cert: p.path(tls.Cert), Key: p.path(tls.Key)}
	}
	if p.Reference {
		plan.Replicas = settings.Replicas
		plan.flags, plan.Promises, plan.MaxReceives = reference(settings)
		return plan, nil
	}
	var err error
	plan.Promises, err = cmp.Or(p.Promises, &Promises{}).resolve(settings, plan.Sees)
	if plan.MaxReceives = cmp.Or(plan.Promises.MaxAttempts, settings.MaxAttempts); plan.Promises.Unlimited {
		plan.MaxReceives = MaxAttempts
	}
	return plan, p.file.Locate(yamlfile.At("promises", err))
}

func (p *Profile) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Dir, name)
}

// Profile is the document that the plan was made from.
func (p Plan) Profile() redact.Document { return p.profile.Document() }

// KnownFailures lists the checks, or "expect", that the target is known to fail in a scenario.
func (p Plan) KnownFailures(scenario string) []string {
	var checks []string
	for _, known := range p.profile.KnownFailures {
		if name, check, _ := strings.Cut(string(known), "/"); name == scenario || name == "*" {
			checks = append(checks, check)
		}
	}
	return checks
}
