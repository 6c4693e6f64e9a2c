package receiver

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Rule gives an answer to the attempts for which all its conditions hold.
// In a list, the first such rule answers; with none, the answer is 200.
type Rule struct {
	During   *TimeRange `yaml:"during,omitempty" help:"Holds in this span since the load began, such as 2s..7s."`
	Attempts *IntRange  `yaml:"attempts,omitempty" help:"Holds for these attempts of each delivery: 2, 1..2 or 3.."`
	Events   *Share     `yaml:"events,omitempty" help:"Holds for exactly this share of the group's events, the same ones on every attempt."`
	Chance   *Share     `yaml:"chance,omitempty" help:"Holds with this probability, drawn anew for each attempt."`
	Above    *Limit     `yaml:"above,omitempty" help:"Holds when an endpoint is past a rate (100/s) or a number of concurrent requests (8)."`

	Status     int      `yaml:"status,omitempty" help:"The HTTP status of the answer; 200 by default."`
	RetryAfter Duration `yaml:"retry_after,omitempty" help:"Sent as Retry-After, rounded up to whole seconds."`
	AsDate     bool     `yaml:"as_date,omitempty" help:"Sends retry_after as an HTTP date."`
	Delay      *Delay   `yaml:"delay,omitempty" help:"The wait before the answer: 50ms, or {p50: 20ms, p99: 200ms}."`
	Fault      Fault    `yaml:"fault,omitempty" help:"A way to misbehave other than by a status."`

	Headers map[string]string `yaml:"headers,omitempty" help:"Headers to add to the answer."`
	Body    *string           `yaml:"body,omitempty" help:"The answer's body; by default, the status in words."`
	Interim int               `yaml:"interim,omitempty" help:"A status such as 103, sent ahead of the final one."`
}

// Validate refuses a rule that could never hold, or whose parts contradict each other.
func (r Rule) Validate() error {
	if err := r.validateConditions(); err != nil {
		return err
	}
	switch {
	case kindOf(r.Fault).name != r.Fault:
		return yamlfile.At("fault", units.Unknown("fault", string(r.Fault), faultNames()))
	case r.Status == 0 && r.Delay == nil && r.Fault == "" && r.RetryAfter == 0 && r.wording() == nil:
		return errors.New("this rule has no answer: give it a status, a delay or a fault")
	case r.Status != 0 && (r.Status < 200 || r.Status > 599):
		return problem("status", "%d is not a final HTTP status: use 200 to 599", r.Status)
	case r.RetryAfter < 0:
		return problem("retry_after", "a wait cannot be negative")
	}
	if r.Delay != nil {
		if err := r.Delay.Validate(); err != nil {
			return yamlfile.At("delay", err)
		}
	}
	return r.validateAnswer()
}

func (r Rule) validateConditions() error {
	switch {
	case r.During != nil && (r.During.From < 0 || r.During.To <= r.During.From):
		return problem("during", "the span is empty: write it as 2s..7s, or 2s.. for no end")
	case r.Attempts != nil && (r.Attempts.From < 0 || r.Attempts.To < max(r.Attempts.From, 1)):
		return problem("attempts", "no attempt is in this range: the first one is number 1")
	case r.Events != nil && !isShare(*r.Events):
		return problem("events", "use a share from 0%% to 100%%")
	case r.Chance != nil && !isShare(*r.Chance):
		return problem("chance", "use a share from 0%% to 100%%")
	case r.Above != nil && (r.Above.Rate > 0) == (r.Above.Concurrent > 0):
		return problem("above", "use a rate above 0/s, or a number of concurrent requests from 1")
	}
	return nil
}

func isShare(s Share) bool { return s >= 0 && s <= 1 }

func (r Rule) validateAnswer() error {
	kind, status := kindOf(r.Fault), r.answer().Status
	switch {
	case kind.Shuts && !reflect.DeepEqual(r, Rule{Fault: r.Fault, During: r.During}):
		return problem("fault", "%s shuts the port before any request is read, so it takes only during", r.Fault)
	case kind.silent() && r.Delay != nil:
		return problem("delay", "%s never answers, so there is nothing to delay", r.Fault)
	case status == 0 && r.Status != 0:
		return problem("status", "%s sends no status: remove one of the two", r.Fault)
	case kind.otherClass != "" && status/100 != kind.status/100:
		return problem("status", "%s", kind.otherClass)
	case kind.chunk != nil && (status/100 == 3 || status == http.StatusNoContent || status == http.StatusResetContent):
		return problem("status", "%s needs a status whose body is read, which that of %d is not", r.Fault, status)
	case r.RetryAfter > 0 && status < 300:
		return problem("retry_after", "it needs a status that asks for a retry, such as 429 or 503")
	}
	return r.validateWording()
}

// ValidateRules checks each rule, and that none hides behind one that always holds.
func ValidateRules(rules []Rule) error {
	always := -1
	for i, rule := range rules {
		if err := rule.Validate(); err != nil {
			return yamlfile.At(strconv.Itoa(i), err)
		}
		if TraitsOf(rule.Fault).Shuts {
			continue
		}
		if always >= 0 {
			return problem(strconv.Itoa(i), "this rule is never reached, because an earlier one has no conditions: put that one last")
		}
		if rule.During == nil && rule.Attempts == nil && rule.Events == nil && rule.Chance == nil && rule.Above == nil {
			always = i
		}
	}
	return nil
}

// answer is all of the rule's answer but its delay, which is drawn for each attempt.
func (r Rule) answer() Answer {
	answer := Answer{Status: r.Status, Fault: r.Fault, Dated: r.AsDate, wording: r.wording()}
	answer.RetryAfter = (time.Duration(r.RetryAfter) + time.Second - 1).Truncate(time.Second)
	switch usual := kindOf(r.Fault).status; {
	case usual == 0 || r.Status == 0:
		answer.Status = usual
	case r.Status/100 == 3 && r.Fault == "":
		answer.Fault = Redirect
	}
	return answer
}

// Windows lists the spans in which rules inject a fault: those of the rules
// with a during, and of every refuse.
func Windows(rules []Rule) []history.Window {
	var windows []history.Window
	for _, rule := range rules {
		label := rule.label()
		if label == "" || rule.During == nil && !TraitsOf(rule.Fault).Shuts {
			continue
		}
		window := history.Window{Label: label, Shut: TraitsOf(rule.Fault).Shuts}
		if rule.During != nil {
			window.From = rule.During.From
			if rule.During.To != units.Forever {
				window.To = rule.During.To
			}
		}
		windows = append(windows, window)
	}
	return windows
}

// label names the rule's fault, and is empty for a prompt success.
func (r Rule) label() string {
	switch {
	case r.Fault != "":
		return string(r.Fault)
	case r.Status >= 300:
		return strconv.Itoa(r.Status)
	case r.Delay != nil && r.Delay.P50 > 0:
		return "delay"
	}
	return ""
}

// Varies reports whether the answers depend on when or how fast attempts come.
func Varies(rules []Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.During != nil || r.Above != nil })
}

func problem(key, format string, args ...any) error {
	return yamlfile.At(key, fmt.Errorf(format, args...))
}
