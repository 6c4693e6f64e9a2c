package target

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/hookforge/hookforge/internal/units"
)

// Signal is a signal's name, without SIG.
type Signal string

var signals = map[Signal]syscall.Signal{"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT}

// Choices lists the signals that can ask a sender to end.
func (Signal) Choices() []string { return []string{"TERM", "INT", "QUIT"} }

// UnmarshalText also takes SIGINT and int.
func (s *Signal) UnmarshalText(text []byte) error {
	*s = Signal(strings.TrimPrefix(strings.ToUpper(string(text)), "SIG"))
	if _, known := signals[*s]; !known {
		return units.Unknown("signal", string(text), s.Choices())
	}
	return nil
}

// ProcessNames is empty for a sender with one command, or none.
func (p *Profile) ProcessNames() []string { return slices.Sorted(maps.Keys(p.Processes)) }

func (p *Profile) external() bool { return len(p.Command) == 0 && len(p.Processes) == 0 }

func (p *Profile) stopSignal() Signal { return cmp.Or(p.StopSignal, "TERM") }

func (p *Profile) checkProcesses() error {
	_, unnamed := p.Processes[""]
	switch {
	case p.StopSignal != "" && p.external():
		return problem("stop_signal", "only a sender that the harness starts gets signals: give command or processes")
	case len(p.Processes) == 0:
		return nil
	case len(p.Command) > 0:
		return problem("processes", "give either command or processes")
	case unnamed:
		return problem("processes", "each process needs a name")
	case slices.ContainsFunc(p.Control.faults(), faultKind.controlled):
		return problem("control", "its commands act on a whole sender, and cannot be combined with processes")
	}
	return nil
}

// LacksProcess gives the reason to skip a scenario whose chaos picks this process, or "".
func (p Plan) LacksProcess(name string) string {
	if _, found := p.profile.Processes[name]; found || name == "" {
		return ""
	}
	return fmt.Sprintf("it needs a process named %q, and the profile's processes has %s", name, cmp.Or(strings.Join(p.profile.ProcessNames(), ", "), "none"))
}
