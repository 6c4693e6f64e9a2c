package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookforge/hookforge/internal/history"
)

const listPause = 250 * time.Millisecond

// pollLetters reads the list until ctx ends, and once more. Each reading has all the letters,
// so only the last must work: until then, chaos may have the sender down.
func (s *Sender) pollLetters(ctx context.Context, record func(*history.DeadLetter)) error {
	for pause := listPause; ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			last, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), answerTimeout, fmt.Errorf("it took over %s", answerTimeout))
			defer cancel()
			return s.readLetters(last, record)
		}
		began := time.Now()
		_ = s.readLetters(ctx, record)
		// Reading takes a tenth of the time, but one that a paused sender held up must not end the watch.
		pause = min(max(listPause, 9*time.Since(began)), 5*time.Second)
	}
}

// letterKey tells letters apart by what they are for, since the rest of one may change between readings.
type letterKey struct {
	event               int
	marked              bool
	eventID, endpointID string
}

// readLetters records the letters that no earlier reading had. Those of a fan-out may be alike, so they are counted.
func (s *Sender) readLetters(ctx context.Context, record func(*history.DeadLetter)) error {
	resp, err := s.answerTo(ctx, s.profile.Dead.step(), s.variables, asData)
	if err != nil {
		return err
	}
	items, err := s.profile.Dead.items(strings.TrimSpace(string(resp.body)))
	if err != nil {
		return fmt.Errorf("%w: %s", err, s.quote(resp.body))
	}
	counts := map[letterKey]int{}
	for _, item := range items {
		letter := s.letter(item)
		key := letterKey{*cmp.Or(letter.Event, new(int)), letter.Event != nil, letter.EventID, letter.EndpointID}
		if counts[key]++; counts[key] > s.listed[key] {
			s.listed[key]++
			record(letter)
		}
	}
	return nil
}

func (d Dead) items(answer string) (items []string, err error) {
	list, valid := gjson.Parse(answer), gjson.Valid(answer)
	if d.Each != "" {
		list = list.Get(d.Each)
	}
	switch {
	case answer == "" || answer == "{}" || valid && list.Raw == "null": // the ways of writing no list
	case valid && list.IsArray():
		for _, item := range list.Array() {
			items = append(items, item.String())
		}
	case !valid && (d.Each != "" || d.Request != ""):
		return nil, errors.New("the answer is not JSON")
	case d.Each != "":
		return nil, fmt.Errorf("the answer has no list at %q", d.Each)
	case d.Request != "" || valid && strings.Contains(answer, "\n"):
		return nil, errors.New("the answer is not a list, so say with each where that is")
	default:
		items = strings.FieldsFunc(answer, func(r rune) bool { return r == '\n' || r == '\r' })
	}
	return items, nil
}
