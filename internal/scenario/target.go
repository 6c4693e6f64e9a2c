package scenario

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
)

// DescribeTarget says in plain words how a sender would be driven, and which
// needs of scenarios it meets, under the default service block.
func DescribeTarget(profile *target.Profile) ([]Fact, error) {
	plan, err := profile.Resolve(target.DefaultSettings())
	if err != nil {
		return nil, err
	}
	sender := "must already be running"
	if names := profile.ProcessNames(); len(names) > 0 {
		sender = "started for each run, as the processes " + strings.Join(names, ", ")
	} else if !plan.External {
		sender = fmt.Sprintf("started for each run, with %s", profile.Command[0])
	}
	publish := string(profile.Publish.Request)
	if profile.Publish.Queue != "" {
		publish = fmt.Sprintf("to the queue %s", profile.Publish.Queue)
	}
	var offers, lacks []target.Need
	for _, name := range target.Need("").Choices() {
		switch need := target.Need(name); {
		case need == target.NeedReplicas && plan.Reference, plan.Lacks([]target.Need{need}) == "":
			offers = append(offers, need)
		default:
			lacks = append(lacks, need)
		}
	}
	facts := []Fact{
		{"Sender", sender},
		{"Publish", publish},
		{"Loss", describeLoss(plan.Promises)},
		{"Offers", cmp.Or(list(offers), "nothing that a scenario can need")},
	}
	if lacks != nil {
		facts = append(facts, Fact{"Lacks", list(lacks) + "; scenarios that need these are skipped"})
	}
	if err := plan.CheckEnvironment(); err != nil {
		facts = append(facts, Fact{"Before a run", err.Error()})
	}
	return facts, nil
}

func list(needs []target.Need) string {
	names := make([]string, len(needs))
	for i, need := range needs {
		names[i] = string(need)
	}
	return strings.Join(names, ", ")
}

func describeLoss(promises history.Promises) string {
	if promises.Assumed {
		return "without promises.retry_within, silence proves no loss, and leaves a run inconclusive"
	}
	return fmt.Sprintf("a delivery counts as lost after %v of silence", units.Duration(promises.RetryWithin))
}
