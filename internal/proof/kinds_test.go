package proof

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
	"github.com/hookforge/hookforge/scenarios"
)

// kind turns the test sender into another correct one, by pairs of texts to replace in its profile.
type kind []string

func (k kind) edit(profile string) string { return strings.NewReplacer(k...).Replace(profile) }

// inLanes has no queue, and so lists its dead letters.
func inLanes(flags string, edits ...string) kind {
	return append(kind{
		"-sqs=$sqs, -queue=$queue, -dlq=$dlq", flags,
		"dead: {queue: $dlq,", "dead: {request: GET /dead, each: items,",
	}, edits...)
}

// slowly waits five minutes for each of its seven retries.
func slowly(edits ...string) kind {
	return inLanes("-batch=1", append(edits,
		"-attempts=$max_attempts", "-attempts=8", "-backoff=$backoff_seconds", "-backoff=300",
		"max_attempts: $max_attempts", "max_attempts: 8", "backoff: $backoff_seconds", "backoff: [5m]")...)
}

const inHeader, promises = "id_header: webhook-id", "promises:\n"

var (
	batching    = inLanes("-batch=50, -format=array", inHeader, "id_path: id")
	compressing = inLanes("-batch=20, -format=lines, -gzip", inHeader, "id_path: id", "url: http://", "receiver: {tls: auto}\nenv: {SSL_CERT_FILE: $ca}\nurl: http://")
	ordered     = inLanes("-batch=1, -ordered, -format=form", promises, promises+"  order: endpoint\n")

	linked = kind{"-sqs=$sqs", `"-sqs=${link_url:queue}"`, promises, "links: {queue: $sqs}\n" + promises + "  recovers_within: 10s\n"}

	hurried = slowly(promises, "hurry: [{request: POST /hurry}]\n"+promises)
	// Its attempts would all be hurried through before it had to follow a change.
	fewHurried  = slowly(promises, "hurry: [{request: POST /hurry}]\n"+promises, "-attempts=$max_attempts", "-attempts=4", "max_attempts: $max_attempts", "max_attempts: 4")
	unscheduled = slowly("dead: [refused, dead]", "dead: [refused, dead], waiting: [retrying]", "backoff: $backoff_seconds", "")
	waiting     = slowly("dead: [refused, dead]", "dead: [refused, dead, forgotten], waiting: [retrying]")
	untimely    = slowly("retry_within: 5s", "retry_within: 10m")
)

// The compressing sender also speaks HTTP/2, and the ordered one sends forms.
func TestE2EVolumeOtherCorrectSendersPassTheSuite(t *testing.T) {
	var trials []trial
	for sender, k := range map[string]kind{"batching": batching, "compressing": compressing, "ordered": ordered} {
		for _, name := range scenarios.Suite.Names() { // in this order, the three runs of a heavy scenario do not meet
			s := load(t, name)
			if !slices.Contains(s.AllNeeds(), "queue") && !slices.Contains(s.AllNeeds(), "links") {
				trials = append(trials, trial{name: sender + "/" + name, scenario: s, kind: k, judge: passesOrIsSkipped})
			}
		}
	}
	newBench(t).holdAll(t, trials)
}

func passesOrIsSkipped(outcome harness.Outcome) (m mistakes) {
	skips := []string{"in-order", "connection-reuse", "kill-memory-store", "rolling-restart"}
	switch {
	case outcome.Verdict == check.Fail:
		m.err("the correct sender was failed")
	case outcome.Verdict == check.Inconclusive, outcome.Verdict == check.Skipped && !slices.Contains(skips, outcome.Summary.Scenario):
		m.miss("the correct sender was not passed")
	}
	return m
}

func TestE2EAScheduleOfMinutesIsTestedInSeconds(t *testing.T) {
	var trials []trial
	for i, c := range []struct {
		kind     kind
		scenario string
		bug      bug.Name
		verdict  check.Verdict
		says     string
	}{
		{hurried, "dead-letter", "", check.Pass, ""},
		{hurried, "outage", "", check.Pass, ""},
		{hurried, "restart", "", check.Pass, ""},
		{hurried, "request-timeout-408", bug.DropsOn408, check.Fail, "no-loss"},
		{hurried, "other-2xx", bug.WantsOnly200, check.Fail, "success-is-final"},
		{waiting, "flaky-5xx", "", check.Pass, "waiting for a retry after the run"},
		{waiting, "outage", "", check.Pass, "waiting for a retry after the run"},
		{hurried, "deletion", "", check.Pass, ""},
		{fewHurried, "rotation", bug.KeepsOldSecret, check.Fail, "follows-changes"},
		{fewHurried, "deletion", bug.RetriesDeleted, check.Fail, "follows-changes"},
		{waiting, "steady", "", check.Pass, ""},
		{waiting, "request-timeout-408", bug.DropsOn408, check.Fail, "no-loss"},
		{waiting, "other-2xx", bug.WantsOnly200, check.Fail, "status-agrees"},
		{untimely, "lost-ack", "", check.Inconclusive, "add hurry or status.waiting"},
		{unscheduled, "flaky-5xx", "", check.Inconclusive, "takes promises.backoff"},
		{waiting, "lost-ack", "", check.Pass, "was skipped"},
		{untimely, "flaky-5xx", "", check.Inconclusive, "add hurry or status.waiting"},
		{untimely, "url-intact", bug.DropsQuery, check.Fail, "well-formed"},
	} {
		var sets []string
		if slices.Equal(c.kind, untimely) {
			sets = []string{"drain=5s"} // which nothing ends sooner
		}
		judge := func(outcome harness.Outcome) (m mistakes) {
			switch said := strings.Join(outcome.Reasons, "\n"); {
			case outcome.Verdict != c.verdict && outcome.Verdict != check.Inconclusive:
				m.err("the verdict should be %s", c.verdict)
			case outcome.Verdict != c.verdict || !strings.Contains(said, c.says):
				m.miss("the verdict should be %s, and say %q", c.verdict, c.says)
			case outcome.Summary.Ending != "drained" && sets == nil:
				m.miss("the run ended by %s", outcome.Summary.Ending)
			}
			return m
		}
		trials = append(trials, trial{fmt.Sprint(i, "/", c.scenario), load(t, c.scenario, sets...), plants{{Bug: c.bug, Event: bug.EveryEvent}}, c.kind, judge})
	}
	newBench(t).holdAll(t, trials)
}
