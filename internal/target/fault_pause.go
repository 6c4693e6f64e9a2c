package target

import (
	"syscall"

	"github.com/hookforge/hookforge/internal/history"
)

type pause struct {
	Commands `yaml:",inline"`
}

func (pause) kind() faultKind {
	return faultKind{
		StepTraits: history.StepTraits{Interrupts: true, Freezes: true},
		begin:      func(p *process, _ history.Promises) error { p.signal(syscall.SIGSTOP); return nil },
		end:        func(p *process) { p.signal(syscall.SIGCONT) },
	}
}
