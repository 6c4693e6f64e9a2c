package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/history"
)

// Dead is where dead letters are: a queue, which the harness consumes, or a list, which it reads again and again.
type Dead struct {
	Queue      Text    `yaml:"queue" help:"The name or URL of a queue of them, such as $dlq."`
	Request    Request `yaml:"request" help:"A request that lists them all, instead of a queue."`
	Run        Command `yaml:"run" help:"A command that prints them all, as a JSON array or one a line, instead of a queue."`
	Each       string  `yaml:"each" help:"The JSON path of the list in the answer."`
	EventID    string  `yaml:"event_id" help:"The JSON path of the event's ID, or . for the whole letter. A letter that holds the payload needs none."`
	EndpointID string  `yaml:"endpoint_id" help:"The JSON path of the ID that an endpoint step captured as endpoint_id."`
	ForwardTo  Text    `yaml:"forward_to" help:"A queue to pass each letter on to, such as $forwarded."`
}

// Validate needs one source, and refuses a loop.
func (d Dead) Validate() error {
	switch listed := d.Request != "" || len(d.Run) > 0; {
	case (d.Queue != "") == listed || d.Request != "" && len(d.Run) > 0:
		return errors.New("give exactly one of queue, request and run, as in {queue: $dlq}")
	case listed && d.ForwardTo != "":
		return problem("forward_to", "only the letters of a queue are passed on")
	case !listed && d.Each != "":
		return problem("each", "it goes with request or run: a queue's message is one letter")
	case !listed && d.Queue == d.ForwardTo:
		return problem("forward_to", "letters cannot be forwarded to the queue that they came from")
	}
	return nil
}

func (d Dead) step() Step { return Step{Call: Call{Request: d.Request}, Run: d.Run} }

// CheckDead proves the profile's dead section: a mistake in it would otherwise look like a sender without dead letters.
func (s *Sender) CheckDead(ctx context.Context) error {
	switch dead, in := s.profile.Dead, (&inputs{scope: s.variables}); {
	case dead == nil:
		return nil
	case dead.Queue == "":
		return s.deadError(s.readLetters(ctx, func(*history.DeadLetter) {})) // these are of earlier runs
	default:
		return s.deadError(s.env.Queues.CanWatch(ctx, dead.Queue.expand(in), dead.ForwardTo.expand(in)))
	}
}

func (s *Sender) deadError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("dead (%s): %w", cmp.Or(s.profile.Dead.step().String(), "queue "+string(s.profile.Dead.Queue)), err)
}

// WatchDead records each of the sender's dead letters, until ctx ends. An error means
// that some may have been missed. Without a dead section it returns at once.
func (s *Sender) WatchDead(ctx context.Context, clock *history.Clock, sink history.Sink) error {
	record := func(letter *history.DeadLetter) {
		if letter.Event == nil || *letter.Event != history.Canary {
			letter.At = clock.Now()
			sink(history.Record{DeadLetter: letter})
		}
	}
	switch dead, in := s.profile.Dead, (&inputs{scope: s.variables}); {
	case dead == nil:
		return nil
	case dead.Queue == "":
		return s.deadError(s.pollLetters(ctx, record))
	default:
		return s.deadError(s.env.Queues.Watch(ctx, dead.Queue.expand(in), dead.ForwardTo.expand(in), func(body string) { record(s.letter(body)) }))
	}
}

func (s *Sender) letter(body string) *history.DeadLetter {
	letter := &history.DeadLetter{EventID: field(body, s.profile.Dead.EventID), EndpointID: field(body, s.profile.Dead.EndpointID)}
	if event, found := history.FindMarker([]byte(body), s.env.Run); found {
		letter.Event = &event
	}
	return letter
}

// field copies the value, so that a record does not keep the whole letter alive.
func field(body, path string) string {
	switch path {
	case "":
		return ""
	case ".":
		return strings.Clone(strings.TrimSpace(body))
	}
	return strings.Clone(gjson.Get(body, path).String())
}
