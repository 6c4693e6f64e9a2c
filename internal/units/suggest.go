package units

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

var withoutJoiners = strings.NewReplacer("-", "", "_", "", " ", "")

// Suggest returns the valid spelling that is nearest to word, or "" if none is near.
func Suggest(word string, valid []string) string {
	fold := func(s string) string { return withoutJoiners.Replace(strings.ToLower(s)) }
	word = fold(word)
	best, least := "", len(word)+1
	for _, candidate := range valid {
		folded := fold(candidate)
		allowed := max(2, len(folded)/3)
		if len(word) > len(folded)+allowed {
			continue
		}
		distance := levenshtein.ComputeDistance(word, folded)
		if len(word) >= 3 && strings.HasPrefix(folded, word) {
			distance = min(distance, allowed)
		}
		// Short words are all within two edits of each other, so some letters must survive.
		if distance <= allowed && 2*distance <= max(len(word), len(folded)) && distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

// Unknown is the error for a word that is not among the valid ones. It offers
// the nearest spelling, or else all of them.
func Unknown(kind, word string, valid []string) error {
	if nearest := Suggest(word, valid); nearest != "" {
		return fmt.Errorf("unknown %s %.60q: did you mean %q?", kind, word, nearest)
	}
	return fmt.Errorf("unknown %s %.60q: use one of %s", kind, word, strings.Join(valid, ", "))
}
