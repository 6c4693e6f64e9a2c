package target

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/hookforge/hookforge/internal/units"
)

// amountForm is that of the needs that say how much a scenario's expectations count on.
var amountForm = regexp.MustCompile(`^(attempts *>=|retrying *[<>]=|timeout *>=|changes *<=|permanent ) *(\S+)$`)

func (n Need) lookup() (need, error) {
	if named, known := needs[n]; known {
		return named, nil
	}
	parts := amountForm.FindStringSubmatch(string(n))
	if parts == nil {
		return need{}, units.Unknown("need", string(n), append(n.Choices(), "attempts >= 4", "retrying >= 5s", "timeout >= 10s", "permanent 404"))
	}
	var length units.Duration
	number, notNumber := strconv.ParseUint(parts[2], 10, 16)
	notLength := length.UnmarshalText([]byte(parts[2]))
	if notNumber != nil {
		notNumber = fmt.Errorf("%q is not a whole number", parts[2])
	}
	switch parts[1][0] {
	case 'a':
		return need{fmt.Sprintf("at least %d attempts (promises.max_attempts)", number), func(p Plan) bool {
			return p.Promises.MaxAttempts == 0 || p.Promises.MaxAttempts >= int(number)
		}}, notNumber
	case 'c':
		return need{fmt.Sprintf("a sender that follows a change within %v (promises.changes_within): lengthen a copy of it for this one", length), func(p Plan) bool {
			return p.Promises.ChangesWithin <= time.Duration(length)
		}}, notLength
	case 'p':
		return need{fmt.Sprintf("a sender that does not retry a %d (promises.permanent)", number), func(p Plan) bool {
			return slices.Contains(p.Promises.Permanent, int(number))
		}}, notNumber
	case 'r':
		if strings.Contains(parts[1], "<") {
			return need{fmt.Sprintf("retries that are over within %v, or a hurry", length), func(p Plan) bool {
				return p.retrying() <= time.Duration(length)
			}}, notLength
		}
		return need{fmt.Sprintf("retries that go on for %v (promises.max_attempts and backoff)", length), func(p Plan) bool {
			return p.Promises.MaxAttempts == 0 || len(p.Promises.Backoff) == 0 && !p.Sees.Hurry || p.retrying() >= time.Duration(length)
		}}, notLength
	}
	return need{fmt.Sprintf("a timeout of at least %v (promises.timeout)", length), func(p Plan) bool {
		return p.Promises.Timeout >= time.Duration(length)
	}}, notLength
}

// retrying adds up the promised waits between a delivery's attempts, as a run would see them.
func (p Plan) retrying() (total time.Duration) {
	const hurried = time.Second // the least between two hurries
	for retry := 1; retry < p.Promises.MaxAttempts; retry++ {
		wait := p.Promises.LeastBackoff(retry, retry)
		if p.Sees.Hurry {
			wait = min(cmp.Or(wait, hurried), hurried)
		}
		total += wait
	}
	return total
}

// JSONSchema describes the written forms.
func (n Need) JSONSchema() *jsonschema.Schema {
	names := &jsonschema.Schema{}
	for _, name := range n.Choices() {
		names.Enum = append(names.Enum, name)
	}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{names, {Type: "string", Pattern: amountForm.String()}}}
}
