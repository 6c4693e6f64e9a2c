package probe

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
)

const (
	loadFor   = 4 * time.Second
	watchFor  = 48 * time.Second
	askToWait = 15 * time.Second
	// recoverWithin is longer than the rest, since some senders take a minute to miss a worker. That run ends once all has arrived.
	recoverWithin = 90 * time.Second
)

const query = "token=a%2Fb"

// The groups of endpoints, besides one for each status and each certificate.
const (
	failing  = "failing"
	ordered  = "ordered"
	gone     = "gone"
	hanging  = "hanging"
	killed   = "killed"
	waits429 = "waits-429"
	waits503 = "waits-503"
	waitDate = "waits-date"
)

var (
	successes = []int{200, 201, 202, 204, 299}
	redirects = []int{301, 302, 303, 307, 308}
	// Every 4xx that has a meaning, and 499 to stand for those that have none.
	refusals = []int{400, 401, 402, 403, 404, 405, 406, 407, 408, 409, 410, 411, 412, 413, 414, 415, 416, 417, 418,
		421, 422, 423, 424, 425, 426, 428, 429, 431, 451, 499}
	failures     = []int{500, 501, 502, 503, 504}
	certificates = []receiver.Certificate{"untrusted", "expired", "wrong-name"}
)

func statusGroup(status int) string { return "status-" + strconv.Itoa(status) }

// settings are unlike the defaults and unlike any sender's own, so that following them is no coincidence.
func settings() target.Settings {
	s := target.DefaultSettings()
	s.MaxAttempts, s.Timeout = 6, units.Duration(3*time.Second)
	s.Backoff = []units.Duration{units.Duration(time.Second), units.Duration(3 * time.Second), units.Duration(2 * time.Second)}
	return s
}

// group has one event for each endpoint, so that neither batches nor order tie its deliveries together.
func group(name string, count int, rules ...receiver.Rule) scenario.Group {
	return scenario.Group{Name: name, Count: count, Weight: count, Rules: rules}
}

// planScenarios keeps apart what could hold up the rest, unless there is only one sender to ask.
func planScenarios(external bool) ([]*scenario.Scenario, error) {
	first := &units.IntRange{From: 1, To: 1}
	answers := []scenario.Group{{Name: gone, Weight: 8, Rules: []receiver.Rule{{Status: http.StatusGone}}}}
	for _, status := range slices.Concat(successes, redirects, refusals, failures) {
		g := group(statusGroup(status), 1, receiver.Rule{Attempts: first, Status: status})
		g.Query = query
		answers = append(answers, g)
	}
	var untrusted []scenario.Group
	for _, c := range certificates {
		untrusted = append(untrusted, scenario.Group{Name: string(c), Weight: 1, Certificate: c})
	}
	retries := []scenario.Group{
		group(failing, 50, receiver.Rule{Status: http.StatusInternalServerError}),
		{Name: ordered, Count: 2, Weight: 30, Rules: []receiver.Rule{{Attempts: first, Events: new(units.Share(0.3)), Status: http.StatusServiceUnavailable}}},
	}
	ask := func(name string, status int) scenario.Group {
		return group(name, 2, receiver.Rule{Attempts: first, Status: status, RetryAfter: units.Duration(askToWait), AsDate: name == waitDate})
	}
	waits := []scenario.Group{ask(waits429, 429), ask(waits503, 503), ask(waitDate, 429)}
	hangs := []scenario.Group{group(hanging, 3, receiver.Rule{Attempts: first, Fault: "timeout"})}

	all := []scenario.Scenario{watch("answers", answers), watch("retries", retries), watch("retry-after", waits), watch("timeout", hangs)}
	if external {
		all = []scenario.Scenario{watch("answers", slices.Concat(answers, retries, waits, hangs))}
	}
	// A sender that refuses to register these skips their whole run.
	tls := watch("certificates", untrusted)
	tls.Drain = units.Duration(loadFor)

	slowly := 400 * time.Millisecond
	kill := watch("kill", []scenario.Group{group(killed, 12, receiver.Rule{Delay: receiver.FixedDelay(slowly)})})
	kill.Drain = units.Duration(recoverWithin)
	kill.Chaos = []chaos.Step{{At: units.Duration(time.Second), When: chaos.RequestOpen, Service: "kill", For: units.Duration(slowly)}}

	var planned []*scenario.Scenario
	for _, s := range append(all, tls, kill) {
		p, err := s.Plan()
		if err != nil {
			return nil, err
		}
		planned = append(planned, p)
	}
	return planned, nil
}

// watch publishes as many events for each group as its weight.
func watch(name string, groups []scenario.Group) scenario.Scenario {
	events := 0
	for _, g := range groups {
		events += g.Weight
	}
	s := scenario.New(name, "")
	s.Description = "One of a probe's runs. It observes, so its verdict means nothing."
	s.Endpoints, s.Service, s.Drain = groups, settings(), units.Duration(watchFor)
	s.Load = []loadgen.Phase{{Rate: new(units.Rate(float64(events) / loadFor.Seconds())), For: units.Duration(loadFor)}}
	return s
}
