package target

import (
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

type stop struct {
	Commands `yaml:",inline"`
}

// stopGrace is how long a sender has after its stop signal, beyond its timeout for the attempts under way.
const stopGrace = 30 * time.Second

func (stop) kind() faultKind {
	return faultKind{
		StepTraits: history.StepTraits{Ends: true},
		begin:      func(p *process, promised history.Promises) error { return p.terminate(stopGrace + promised.Timeout) },
	}
}
