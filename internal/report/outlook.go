package report

import (
	"fmt"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/summary"
)

const shownSurges = 3

// answer is one of a forecast's headline figures.
type answer struct {
	Label string `json:"label"`
	Value string `json:"value"`
	Note  string `json:"note"`
}

// forecastAnswers is empty for a measurement.
func forecastAnswers(s summary.Summary) []answer {
	o, m := s.Outlook, s.Metrics
	if o == nil || m.MaxInFlight == nil || m.SQSRequests == nil {
		return nil
	}
	answers := []answer{replicasAnswer(o)}
	switch {
	case m.RecoveryTime != nil:
		answers = append(answers, answer{"recovery", format.Seconds(*m.RecoveryTime), "from the last fault's end until all that came before it has settled"})
	case m.DrainTime != nil:
		answers = append(answers, answer{"drain", format.Seconds(*m.DrainTime), "from the load's end until all has settled"})
	default:
		answers = append(answers, answer{"drain", "unfinished", "deliveries are still pending: raise the scenario's drain to see how long they take"})
	}
	for _, surge := range o.Surges[:min(len(o.Surges), shownSurges)] {
		answers = append(answers, answer{"retry surge", format.Rate(surge.Rate),
			fmt.Sprintf("at one endpoint of the group %s, %s into the run; its usual load is %s", surge.Group, format.Seconds(surge.At), format.Rate(surge.Usual))})
	}
	return append(answers,
		answer{"backlog", format.Count(m.MaxBacklog), "unsettled deliveries at the peak"},
		answer{"in flight", format.Count(*m.MaxInFlight),
			fmt.Sprintf("messages at the peak, %s of the queue's limit of %s", format.Percent(*m.MaxInFlight, o.InFlightLimit), format.Count(o.InFlightLimit))},
		answer{"SQS cost", sizing.Dollars(o.Cost), fmt.Sprintf("for %s requests at %s a million; %s if every batch were full, %s with no batching",
			format.Count(*m.SQSRequests), sizing.Dollars(o.Price), sizing.Dollars(o.LeastCost), sizing.Dollars(o.MostCost))})
}

func replicasAnswer(o *history.Outlook) answer {
	peak := fmt.Sprintf("a peak of %s events and %s attempts a second", format.Number(o.PeakEventRate), format.Number(o.PeakAttemptRate))
	if o.ReplicasNeeded == 0 {
		return answer{"replicas", "unknown", "without --capacity; they would have to carry " + peak}
	}
	note := fmt.Sprintf("to carry %s with %s%% headroom", peak, format.Number(100*o.Headroom))
	if o.Replicas != o.ReplicasNeeded {
		note += fmt.Sprintf("; the other figures are for service.replicas=%d", o.Replicas)
	}
	return answer{"replicas", format.Count(o.ReplicasNeeded) + " needed", note}
}

func forecastItems(s summary.Summary) (items format.Items) {
	for _, a := range forecastAnswers(s) {
		items = append(items, format.Item{Label: format.Bold.Of(a.Label), Text: format.Normal.Of(a.Value + " " + a.Note)})
	}
	return items
}
