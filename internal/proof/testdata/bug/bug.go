// Package bug names the ways to break the test sender.
package bug

// Name is one bug. The tests' table of catches says what each does.
type Name string

const (
	RefusesPublishes  Name = "refuses-publishes"
	StaysUnavailable  Name = "stays-unavailable"
	StaysDisconnected Name = "stays-disconnected"
	TrustsTheQueue    Name = "trusts-the-queue"
	DropsRetries      Name = "drops-retries"
	DropsOn408        Name = "drops-on-408"
	DropsWhenRefused  Name = "drops-when-refused"
	SharesRetries     Name = "shares-retries"
	ForgetsOnRestart  Name = "forgets-on-restart"
	DeclinesYetSends  Name = "declines-yet-sends"
	Misroutes         Name = "misroutes"
	RoundsNumbers     Name = "rounds-numbers"
	SignsOtherBytes   Name = "signs-other-bytes"
	ReusesTimestamp   Name = "reuses-timestamp"
	ChangesID         Name = "changes-id"
	RepeatsSuccess    Name = "repeats-success"
	RepeatsLate       Name = "repeats-late"
	OutlivesLease     Name = "outlives-lease"
	StopsRecording    Name = "stops-recording"
	RetriesRefusals   Name = "retries-refusals"
	OvershootsLimit   Name = "overshoots-limit"
	ChokesOnAnswers   Name = "chokes-on-answers"
	SkipsBackoff      Name = "skips-backoff"
	FlattensBackoff   Name = "flattens-backoff"
	ReplaysOnClose    Name = "replays-on-close"
	IgnoresRetryAfter Name = "ignores-retry-after"
	FollowsRedirects  Name = "follows-redirects"
	SkipsDLQ          Name = "skips-dlq"
	GivesUpEarly      Name = "gives-up-early"
	HidesFailure      Name = "hides-failure"
	HidesSuccess      Name = "hides-success"
	DropsConnections  Name = "drops-connections"
	SharesWorkers     Name = "shares-workers"
	WaitsForEver      Name = "waits-for-ever"
	IgnoresGone       Name = "ignores-gone"
)

// EveryEvent stands in a Plant for an event's number.
const EveryEvent = -1

// Plant switches a bug on.
type Plant struct {
	Bug   Name
	Event int
	Spare int // attempts of a delivery that go by before the bug acts
	Times int // how often it acts on one delivery; zero is without end
}
