package probe

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/units"
)

// finding is one key of a profile.
type finding struct {
	key, value string // as YAML; without a value, nothing is promised
	note       string // what was seen
	differs    bool   // from what the profile says, if it has the key
}

func unknown(key, why string) finding { return finding{key: key, note: "could not tell: " + why} }

type findings struct {
	delivery, promises []finding
	warnings           []string
}

// warn is for what is likely a bug, or leaves much untold.
func (f *findings) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func infer(s *seen) *findings {
	f := &findings{warnings: slices.Clone(s.troubles)}
	id, idPath := f.id(s)
	f.delivery = []finding{id, f.signature(s, idPath)}
	f.form(s)
	r := newRetries(s)
	f.promises = []finding{
		f.maxAttempts(s, r), f.backoff(s, r), f.timeout(s), f.permanent(s), f.retryAfter(s, r), f.redirects(s),
		goneDisables(s), jitter(s, r), order(s), f.verifiesTLS(s), f.retryWithin(s, r),
	}
	return f
}

// about writes a measured time for a comment.
func about(d time.Duration) units.Duration { return units.Duration(d.Round(100 * time.Millisecond)) }
