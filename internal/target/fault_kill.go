package target

import "github.com/hookforge/hookforge/internal/history"

type kill struct {
	Commands `yaml:",inline"`
}

func (kill) kind() faultKind {
	return faultKind{
		StepTraits: history.StepTraits{Interrupts: true, Ends: true},
		begin:      func(p *process, _ history.Promises) error { p.kill(); return nil },
	}
}
