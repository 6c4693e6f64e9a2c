package proof

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
)

const statelessProfile = `
command: [%q, $queue, %s]
publish: {queue: $queue, body: {url: $url, data: $payload}}
dead: {queue: $dlq}
promises: {max_attempts: 3, permanent: [4xx], backoff: [1s], retry_within: 5s}
`

func TestE2EAStatelessSenderIsNotFailedForTheQueuesDuplicates(t *testing.T) {
	profile, err := target.Parse("stateless.yaml", fmt.Appendf(nil, statelessProfile, build(t, "./testdata/stateless"), "1m"))
	if err != nil {
		t.Fatal(err)
	}
	server, err := queues.Open(t.Context(), queues.Embedded, queues.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := load(t, "steady", "queue.like=aws", "load=[{rate: 500/s, for: 12s}]", "expect=[]",
		"endpoints=[{name: well}, {name: refusing, rules: [{status: 400}]}, {name: broken, rules: [{status: 500}]}]")
	outcome, err := harness.Run(t.Context(), harness.Options{Scenario: s, Profile: profile, Queues: server, Dir: filepath.Join(t.ArtifactDir(), "run")})
	if err != nil {
		t.Fatal(err)
	}
	excused := 0
	for _, c := range outcome.Checks {
		excused += c.Excused
	}
	// A busy machine may leave the run undecided, but never failed.
	report := t.Logf
	if outcome.Verdict == check.Fail || outcome.Ledger.Duplicates() == 0 || excused == 0 {
		report = t.Errorf
	}
	report("%s, with %d duplicates and %d cases excused: %q", outcome.Verdict, outcome.Ledger.Duplicates(), excused, outcome.Reasons)
}
