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

	WantsOnly200      Name = "wants-only-200"
	DropsNul          Name = "drops-nul"
	WantsJSON         Name = "wants-json"
	DropsQuery        Name = "drops-query"
	OmitsContentType  Name = "omits-content-type"
	IgnoresDates      Name = "ignores-dates"
	TakesInterim      Name = "takes-interim"
	WantsASCII        Name = "wants-ascii"
	LeaksBodies       Name = "leaks-bodies"
	AbandonsRequest   Name = "abandons-request"
	WaitsTooLong      Name = "waits-too-long"
	KeepsOldSecret    Name = "keeps-old-secret"
	RotatesOnce       Name = "rotates-once"
	KeepsOldURL       Name = "keeps-old-url"
	RetriesDeleted    Name = "retries-deleted"
	LacksJitter       Name = "lacks-jitter"
	SkipsAhead        Name = "skips-ahead"
	TrustsAnyone      Name = "trusts-anyone"
	RecoversFirstPage Name = "recovers-first-page"
	WaitsOnSilence    Name = "waits-on-silence"
)

// These act only when two things coincide. The tests' table of coincidences says what each does.
const (
	RetriesLateRefusals Name = "retries-late-refusals"
	CountsApart         Name = "counts-apart"
	ForgetsRetryAfter   Name = "forgets-retry-after"
	ForgetsRotation     Name = "forgets-rotation"
	DropsDeadLetter     Name = "drops-dead-letter"
	RereadsAsLatin1     Name = "rereads-as-latin1"
	CancelsSiblings     Name = "cancels-siblings"
	ConnectsOnce        Name = "connects-once"
	UndoesMove          Name = "undoes-move"
	LosesSweeper        Name = "loses-sweeper"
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
