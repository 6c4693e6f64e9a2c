package proof

import (
	"slices"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

// coincidence is a bug that acts only when two things meet, and that no built-in scenario catches.
type coincidence struct {
	bug   bug.Name
	does  string
	by    []string // any of the checks that may name it
	needs int      // how many chaos steps its smallest scenario has
}

var coincidences = []coincidence{
	{bug.RetriesLateRefusals, "Retries a refusal that follows a failed attempt", list("permanent-is-final"), 0},
	{bug.CountsApart, "Holds answered and unanswered attempts to the limit separately", list("attempt-limit", "dlq-correct", "status-agrees"), 0},
	{bug.CancelsSiblings, "Drops an event's retries at all endpoints of a fan-out once one refuses it", list("no-loss", "status-agrees"), 0},
	{bug.ForgetsRetryAfter, "Falls back on its own backoff if it is restarted during a Retry-After", list("retry-after"), 1},
	{bug.RereadsAsLatin1, "Garbles a payload beyond ASCII that it reads back after a restart", list("payload-intact"), 1},
	{bug.DropsDeadLetter, "Drops a dead letter if the queue fails just then", list("dlq-correct", "no-loss"), 1},
	{bug.ForgetsRotation, "Goes back to the old secret when a restart follows a rotation", list("follows-changes", "signature-valid"), 2},
	{bug.UndoesMove, "Goes back to the first URL when a rotation follows a move", list("follows-changes"), 2},
	{bug.ConnectsOnce, "Never reads its queue if that is failing when it starts", list("no-loss"), 2},
	{bug.LosesSweeper, "After a pause, no longer resends the jobs that the queue loses", list("no-loss"), 2},
}

func TestCoincidencesAreDistinctAndNameRealChecks(t *testing.T) {
	seen := map[bug.Name]bool{}
	for _, c := range coincidences {
		if seen[c.bug] {
			t.Errorf("%s is listed twice", c.bug)
		}
		seen[c.bug] = true
		for _, name := range c.by {
			if !slices.Contains(check.Names(), name) {
				t.Errorf("%s: there is no check named %s", c.bug, name)
			}
		}
	}
}
