package proof

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

// catch says which built-in scenario catches a bug, and how.
type catch struct {
	bug      bug.Name
	does     string
	scenario string
	by       []string // the checks, or else the expectation, that must fail
	also     []string // the checks that the bug may break as well
	seenIn   string   // where a real sender had it

	kind    kind // of sender, if not the one on a queue
	only    *int // the one event that it touches, if not all
	times   int  // as in plant
	endless bool // the sender never comes to rest, so the drain is cut short
}

func list(names ...string) []string { return names }

// afterRepeats is what else a sender breaks that retries a success until it gives up.
var afterRepeats = list("dlq-correct", "status-agrees")

var catches = []catch{
	{bug: bug.RefusesPublishes, does: "Answers one publish with 503", scenario: "steady", by: list("accepts"), only: new(500)},
	{bug: bug.StaysUnavailable, does: "Refuses all publishes once its queue connection has dropped", scenario: "queue-outage",
		by: list("accepts"), seenIn: "hookdeck/outpost#998"},
	{bug: bug.StaysDisconnected, does: "Accepts, but queues nothing once its queue connection has dropped", scenario: "queue-outage", by: list("no-loss")},
	{bug: bug.TrustsTheQueue, does: "Never recovers its jobs after the queue comes back empty", scenario: "queue-wipe",
		by: list("no-loss"), seenIn: "svix/svix-webhooks#1844"},
	{bug: bug.DropsRetries, does: "Drops a delivery when it fails", scenario: "flaky-5xx", by: list("no-loss")},
	{bug: bug.DropsOn408, does: "Drops a delivery on a 408", scenario: "request-timeout-408", by: list("no-loss")},
	{bug: bug.DropsWhenRefused, does: "Drops a delivery when the connection is refused", scenario: "outage", by: list("no-loss")},
	{bug: bug.SharesRetries, does: "Files retries by event, so only one endpoint of a fan-out is retried", scenario: "fanout",
		by: list("no-loss"), seenIn: "hookdeck/outpost#609"},
	{bug: bug.ForgetsOnRestart, does: "Does not take up its open deliveries after a restart", scenario: "kill",
		by: list("no-loss"), also: list("status-agrees")},
	{bug: bug.DeclinesYetSends, does: "Answers one publish with 429, and delivers it", scenario: "steady",
		by: list("no-phantom", "accepts"), only: new(500)},
	{bug: bug.Misroutes, does: "Also sends one event to another topic's endpoint", scenario: "steady", by: list("no-phantom"), only: new(500)},
	{bug: bug.RoundsNumbers, does: "Decodes the payload's numbers as floats", scenario: "awkward-payloads", by: list("payload-intact")},
	{bug: bug.SignsOtherBytes, does: "Signs the payload with its markup escaped, and sends it unescaped", scenario: "awkward-payloads", by: list("signature-valid")},
	{bug: bug.ReusesTimestamp, does: "Signs each retry with the first attempt's time", scenario: "dead-letter", by: list("signature-valid")},
	{bug: bug.ChangesID, does: "Gives each attempt a new event ID", scenario: "lost-ack", by: list("stable-id"), seenIn: "reapit/foundations#10832"},
	{bug: bug.RepeatsSuccess, does: "Retries one event after its 200", scenario: "steady", by: list("success-is-final"), only: new(500), times: 1},
	{bug: bug.RepeatsLate, does: "Repeats the last event 2 s later, from a timer outside its queue", scenario: "steady",
		by: list("success-is-final"), only: new(999)},
	{bug: bug.OutlivesLease, does: "Starts a job again when its lease ends before the answer", scenario: "slow-receiver",
		by: list("success-is-final"), seenIn: "svix/svix-webhooks#2181"},
	{bug: bug.StopsRecording, does: "On SIGTERM, finishes its attempts but does not record them", scenario: "restart",
		by: list("success-is-final"), also: list("backoff")},
	{bug: bug.RetriesRefusals, does: "Retries a 403, or any other refusal, for ever", scenario: "permanent-4xx",
		by: list("permanent-is-final"), also: list("attempt-limit", "status-agrees"), seenIn: "frain-dev/convoy#1833", endless: true},
	{bug: bug.OvershootsLimit, does: "Counts retries where it promises attempts", scenario: "dead-letter", by: list("attempt-limit"), times: 1},
	{bug: bug.ChokesOnAnswers, does: "Cannot record a huge answer, so the job loops", scenario: "hostile-answers",
		by: list("attempt-limit"), also: list("status-agrees"), seenIn: "hookdeck/outpost#974, frain-dev/convoy#2203", endless: true},
	{bug: bug.SkipsBackoff, does: "Retries at once", scenario: "request-timeout-408", by: list("backoff")},
	{bug: bug.FlattensBackoff, does: "Uses the first wait for every retry", scenario: "flaky-5xx", by: list("backoff")},
	{bug: bug.ReplaysOnClose, does: "Lets its HTTP library repeat a request when a reused connection closes", scenario: "connection-faults", by: list("backoff")},
	{bug: bug.IgnoresRetryAfter, does: "Ignores `Retry-After`", scenario: "rate-limited-429", by: list("retry-after")},
	{bug: bug.FollowsRedirects, does: "Follows a 302 with a GET, and records a success", scenario: "redirect",
		by: list("no-redirect", "no-loss", "status-agrees")},
	{bug: bug.SkipsDLQ, does: "Gives up without a dead letter", scenario: "dead-letter", by: list("dlq-correct")},
	{bug: bug.GivesUpEarly, does: "Dead-letters with an attempt to spare", scenario: "dead-letter", by: list("dlq-correct"), times: 1},
	{bug: bug.HidesFailure, does: "Reports a dead delivery as delivered", scenario: "dead-letter", by: list("status-agrees")},
	{bug: bug.HidesSuccess, does: "Reports a delivered event as still open", scenario: "lost-ack", by: list("status-agrees")},
	{bug: bug.DropsConnections, does: "Keeps only two idle connections, so nearly every delivery opens one", scenario: "connection-reuse",
		by: list("connections <= 50%"), seenIn: "hookdeck/outpost#1017"},
	{bug: bug.SharesWorkers, does: "Lets hanging endpoints take all its workers", scenario: "noisy-neighbour",
		by: list("healthy.latency.p99 < 4s"), seenIn: "keygen-sh/keygen-api#771"},
	{bug: bug.WaitsForEver, does: "Has no timeout", scenario: "timeouts", by: list("timeout"), endless: true},
	{bug: bug.IgnoresGone, does: "Goes on sending to an endpoint after its 410", scenario: "gone", by: list("gone.attempts < 100%")},

	{bug: bug.WantsOnly200, does: "Counts only a 200 as a success", scenario: "other-2xx",
		by: list("success-is-final"), also: afterRepeats, seenIn: "keel-hq/keel#827"},
	{bug: bug.DropsNul, does: "Accepts and drops an event with `\\u0000` in its payload", scenario: "awkward-payloads",
		by: list("no-loss"), seenIn: "hasura/graphql-engine#6782"},
	{bug: bug.WantsJSON, does: "Fails an attempt whose answer is not JSON", scenario: "odd-answers",
		by: list("success-is-final"), also: afterRepeats, seenIn: "getlago/lago-api#329"},
	{bug: bug.TakesInterim, does: "Takes a 103 for the answer", scenario: "odd-answers",
		by: list("success-is-final"), also: afterRepeats, seenIn: "snoyberg/http-client#521"},
	{bug: bug.WantsASCII, does: "Fails an attempt whose answer has a header beyond ASCII", scenario: "odd-answers",
		by: list("success-is-final"), also: afterRepeats, seenIn: "hook0/hook0@f8c1659f"},
	{bug: bug.DropsQuery, does: "Drops the endpoint's query string", scenario: "url-intact", by: list("well-formed"), seenIn: "getlago/lago#123"},
	{bug: bug.OmitsContentType, does: "Sends no `Content-Type`", scenario: "steady", by: list("well-formed"), seenIn: "zulip/zulip#10741"},
	{bug: bug.IgnoresDates, does: "Ignores a `Retry-After` that is a date", scenario: "retry-after-date", by: list("retry-after"), seenIn: "zeroclaw-labs/zeroclaw#7027"},
	{bug: bug.LeaksBodies, does: "Never reads or closes an answer's body", scenario: "connection-reuse", by: list("no-leak"), seenIn: "minio/minio#3645"},
	{bug: bug.AbandonsRequest, does: "Stops waiting for one answer, and leaves its connection open", scenario: "timeouts",
		by: list("no-leak"), only: new(1), times: 1, endless: true},
	{bug: bug.WaitsTooLong, does: "Waits four times its timeout for one answer", scenario: "timeouts", by: list("timeout"), only: new(1)},
	{bug: bug.KeepsOldSecret, does: "Signs retries with the secret of the first attempt", scenario: "rotation",
		by: list("follows-changes"), seenIn: "NangoHQ/nango#7082"},
	{bug: bug.RotatesOnce, does: "Ignores the second rotation", scenario: "rotation", by: list("follows-changes"), seenIn: "hookdeck/outpost#951"},
	{bug: bug.RetriesDeleted, does: "Goes on retrying at a deleted endpoint", scenario: "deletion",
		by: list("follows-changes"), seenIn: "keygen-sh/keygen-api#139", endless: true},
	{bug: bug.KeepsOldURL, does: "Retries one event at its endpoint's former URL", scenario: "move", by: list("follows-changes"), only: new(1)},
	{bug: bug.LacksJitter, does: "Has no jitter", scenario: "retry-storm", by: list("jitter"), seenIn: "svix/svix-webhooks#533"},
	{bug: bug.SkipsAhead, does: "Sends later events while an earlier one waits for its retry", scenario: "in-order", kind: ordered,
		by: list("in-order"), seenIn: "polarsource/polar#6789"},
	{bug: bug.TrustsAnyone, does: "Sends one event without verifying the certificate", scenario: "untrusted-certificate", by: list("verifies-tls"), only: new(1)},
	{bug: bug.RecoversFirstPage, does: "Takes up only 1,000 open deliveries after a restart", scenario: "deep-restart",
		by: list("no-loss"), also: list("status-agrees")},
	{bug: bug.WaitsOnSilence, does: "Waits for ever on a connection to its queue that has gone silent", scenario: "link-hang", kind: linked, by: list("no-loss")},
}

func (c catch) plant() bug.Plant {
	p := bug.Plant{Bug: c.bug, Event: bug.EveryEvent, Times: c.times}
	if c.only != nil {
		p.Event = *c.only
	}
	return p
}

func (c catch) row() string {
	return fmt.Sprintf("| `%s` | %s | `%s` | `%s` | %s |\n", c.bug, c.does, c.scenario, strings.Join(c.by, "`, `"), c.seenIn)
}

// namer is the check that names a bug.
func namer(b bug.Name) string {
	return catches[slices.IndexFunc(catches, func(c catch) bool { return c.bug == b })].by[0]
}

func TestEveryCheckHasItsBugs(t *testing.T) {
	for _, name := range check.Names() {
		if !slices.ContainsFunc(catches, func(c catch) bool { return c.by[0] == name }) {
			t.Errorf("no broken sender is caught by %s", name)
		}
		// It takes two events to break their order, and a crowd to lack jitter.
		if name != "in-order" && name != "jitter" && !slices.ContainsFunc(needles, func(n needle) bool { return namer(n.bug) == name }) &&
			!slices.ContainsFunc(catches, func(c catch) bool { return c.by[0] == name && c.only != nil }) {
			t.Errorf("no bug for %s is planted in a single event", name)
		}
	}
}

func TestDocsHoldTheTable(t *testing.T) {
	page, err := os.ReadFile("../../docs/proof.md")
	if err != nil {
		t.Fatal(err)
	}
	table := "| Bug | What the sender does | Scenario | What fails | Reported in |\n|---|---|---|---|---|\n"
	for _, c := range catches {
		table += c.row()
	}
	if !strings.Contains(string(page), "\n\n"+table+"\n") {
		t.Errorf("docs/proof.md should hold this table:\n\n%s", table)
	}
}
