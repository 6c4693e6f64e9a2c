package capacity

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/service/queue"
)

// Cause is what kept the next rate from holding.
type Cause string

const (
	ByIntake      Cause = "intake"
	BySlots       Cause = "slots"
	ByQueue       Cause = "queue"
	ByCPU         Cause = "cpu"
	ByHarness     Cause = "harness"
	ByReceivers   Cause = "receivers"
	ByExpectation Cause = "expectation"
	ByCheck       Cause = "check"
	ByMaxRate     Cause = "max-rate"
	ByUnknown     Cause = "unknown"
)

var causeNames = map[Cause]string{
	ByIntake: "intake", BySlots: "delivery slots", ByQueue: "the queue", ByCPU: "CPU", ByHarness: "the harness or its machine",
	ByReceivers: "the receivers' own limits", ByExpectation: "an expectation", ByCheck: "a failed check",
	ByMaxRate: "--max-rate", ByUnknown: "something that the harness cannot see",
}

// Limit is a cause, and the evidence for it.
type Limit struct {
	Cause    Cause  `json:"cause"`
	Name     string `json:"name"`
	Evidence string `json:"evidence"`
	// lowerBound is set if the sender could have gone further, for all that was seen.
	lowerBound bool
}

const (
	noQueues = "none"
	// Cores count as used up from this share on, since a step's average includes its slower start.
	saturated   = 0.8
	fullMachine = 0.9
)

// setting is what the evidence of a step is held against.
type setting struct {
	value, label  string // of the sweep
	cpus          int
	replicas      int
	external      bool
	sqs           string
	inFlightLimit int
}

func (s *Study) setting(v variant, h history.Header) setting {
	return setting{
		value: v.value, label: v.label, cpus: h.Host.CPUs, replicas: max(v.plan.Replicas, 1), external: v.plan.External,
		sqs: h.SQS, inFlightLimit: cmp.Or(v.scenario.Queue.InFlightLimit, queue.MaxInFlight),
	}
}

// limitOf reads the lowest step that did not hold.
func limitOf(s Step, in setting) *Limit {
	l := diagnose(s, in)
	l.Name, l.Evidence = causeNames[l.Cause], fmt.Sprintf("At %s, %s. %s", format.Rate(s.Rate), s.Reason, l.Evidence)
	// An idle machine would not change a refusal or a fault.
	bySpeed := l.Cause != ByCheck && l.Cause != ByReceivers && s.Counts.Declined == 0
	if bySpeed && !l.lowerBound && s.MachineBusy >= fullMachine {
		l.Evidence += fmt.Sprintf(" With other programs, the machine was %s busy, which slows everything.", percent(s.MachineBusy))
		l.lowerBound = true
	}
	return l
}

// diagnose takes direct evidence first, and inference last.
func diagnose(s Step, in setting) *Limit {
	limit := func(cause Cause, text string, args ...any) *Limit {
		return &Limit{Cause: cause, Evidence: fmt.Sprintf(text, args...), lowerBound: cause == ByHarness}
	}
	e, sender, harness := s.Evidence, s.Sender.cores(), s.Harness.cores()
	cpuText := fmt.Sprintf("the harness used %s", format.Number(harness))
	if s.Sender != nil {
		cpuText = fmt.Sprintf("the sender used %s and the harness %s", format.Number(sender), format.Number(harness))
	}
	cpuText = fmt.Sprintf("Of %s, %s", format.Plural(in.cpus, "core", "cores"), cpuText)
	refused := s.Counts.Declined + s.Counts.Unknown
	cpuFull, machineFull := sender+harness >= saturated*float64(in.cpus), s.MachineBusy >= fullMachine
	emulated := in.sqs != noQueues && !strings.HasPrefix(in.sqs, queues.Embedded.String())

	switch perReplica := sender / float64(in.replicas); {
	case s.violations() > 0:
		return limit(ByCheck, "No correct sender does that, however loaded: see %s.", s.Dir)
	case cpuFull && sender > harness:
		l := limit(ByCPU, "%s. The sender would carry more on a machine of its own.", cpuText)
		l.lowerBound = true
		return l
	case cpuFull, s.Outcome == Lagged:
		return limit(ByHarness, "%s, and the machine was %s busy.", cpuText, percent(s.MachineBusy))
	case s.FailedChecks[acceptsCheck] > 0:
		return limit(ByIntake, "The sender did not accept %s.", format.Plural(refused, "publish", "publishes"))
	case e.ThrottledShare > 0.01:
		return limit(ByReceivers, "Rules with `above` turned away %s of the attempts.", percent(e.ThrottledShare))
	case s.MaxInFlight != nil && *s.MaxInFlight >= in.inFlightLimit:
		return limit(ByQueue, "The queue reached its limit of %s messages in flight.", format.Count(in.inFlightLimit))
	case e.IntakeGrowth > e.BacklogGrowth/2 && !machineFull && perReplica < 0.9:
		return limit(ByIntake, "Publishes piled up unanswered, with CPU to spare.")
	case e.FullSlots > 0 && e.IntakeGrowth <= e.BacklogGrowth/2:
		where := "the receiver"
		if e.SlotsGroup != "" {
			where = "the group " + e.SlotsGroup
		}
		return limit(BySlots, "While deliveries waited, %s stayed open at %s, and never more.", format.Plural(e.FullSlots, "attempt", "attempts"), where)
	case s.Outcome == Missed && !machineFull:
		return limit(ByExpectation, "The sender kept up with the load.")
	case perReplica >= 0.9 && perReplica <= 1.1:
		return limit(ByCPU, "%s: one whole core a replica, as a sender with a single thread does.", cpuText)
	case machineFull && !emulated && !in.external:
		return limit(ByHarness, "Other programs were competing: the machine was %s busy. %s.", percent(s.MachineBusy), cpuText)
	case e.IntakeGrowth > e.BacklogGrowth/2:
		return limit(ByIntake, "Publishes piled up unanswered.")
	case e.BacklogGrowth > 0 && in.sqs != noQueues:
		return limit(ByQueue, "Events were accepted promptly, then waited with neither CPU nor slots used up. That leaves the queue, or the store behind it.")
	case e.BacklogGrowth > 0:
		return limit(ByUnknown, "Events were accepted promptly, then waited inside the sender with no sign of full slots.")
	case s.Outcome == Missed:
		return limit(ByExpectation, "The sender kept up with the load.")
	default:
		return limit(ByUnknown, "See %s.", s.Dir)
	}
}

func (u *Usage) cores() float64 {
	if u == nil {
		return 0
	}
	return u.Cores
}
