package target

import (
	"errors"
	"reflect"
	"slices"

	"github.com/hookforge/hookforge/internal/history"
)

// Control replaces signals for a sender that is out of the harness's reach. It is also the
// table of faults, from which all else follows. Each row's type has a file of its own.
type Control struct {
	Kill  kill  `yaml:"kill" help:"Ends the sender without warning."`
	Stop  stop  `yaml:"stop" help:"Asks the sender to end, and waits until it has."`
	Pause pause `yaml:"pause" help:"Freezes the sender."`

	Logs Command `yaml:"logs" help:"Prints the sender's log, for the run folder."`
}

// Commands cause a fault and reverse it.
type Commands struct {
	Run  Command `yaml:"run" required:"true" help:"Causes the fault."`
	Undo Command `yaml:"undo" required:"true" help:"Ends the fault."`
}

// Validate needs both commands.
func (c Commands) Validate() error {
	if len(c.Run) == 0 || len(c.Undo) == 0 {
		return errors.New("give both run and undo")
	}
	return nil
}

// Fault names one way to disrupt the sender's process.
type Fault string

// faultKind is what a fault does. One that Ends the process is undone by starting it again.
type faultKind struct {
	name Fault
	history.StepTraits
	Commands // the profile's, which replace begin and end

	// For a fault that leaves the process running, these must be quick and safe to repeat.
	begin func(*process, history.Promises) error
	end   func(*process)
}

func (k faultKind) controlled() bool { return len(k.Run) > 0 }

func (c Control) faults() (kinds []faultKind) {
	for field, value := range reflect.ValueOf(c).Fields() {
		if row, isFault := value.Interface().(interface{ kind() faultKind }); isFault {
			kind := row.kind()
			kind.name, kind.Commands = Fault(field.Tag.Get("yaml")), value.Field(0).Interface().(Commands)
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// fault is zero for a name that is no fault's.
func (c Control) fault(name Fault) faultKind {
	kinds := c.faults()
	if i := slices.IndexFunc(kinds, func(k faultKind) bool { return k.name == name }); i >= 0 {
		return kinds[i]
	}
	return faultKind{}
}

// Choices lists every fault.
func (Fault) Choices() (names []string) {
	for _, kind := range (Control{}).faults() {
		names = append(names, string(kind.name))
	}
	return names
}

// Traits say what the fault can do to a correct sender.
func (f Fault) Traits() history.StepTraits { return Control{}.fault(f).StepTraits }
