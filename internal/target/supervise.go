package target

import (
	"errors"
	"time"
)

// relaunchAfter keeps a process that exits as it starts from taking all the CPU.
const relaunchAfter = 500 * time.Millisecond

// watch reports a process that exits by itself. To exit is a fair way to meet
// a broken link, so one that has is started again, as its supervisor would.
func (r *replica) watch(p *process) {
	s := r.sender
	<-p.exited
	r.mu.Lock()
	crashed := r.process == p && !r.ending
	if crashed {
		r.up.Store(false)
	}
	r.mu.Unlock()
	if !crashed {
		return
	}
	err := errors.New(r.name + " " + p.obituary())
	if r.metLinkFault.Load() {
		s.log.write("hookforge: " + r.name + " has exited, and is started again\n")
		s.env.OnRelaunch(r.name + " exited after a fault of a link, and was started again")
		err = r.relaunch(p)
	}
	if err != nil {
		select {
		case s.crashes <- err:
		default: // nobody is listening
		}
	}
}

func (r *replica) relaunch(exited *process) (err error) {
	for held := true; held; {
		select {
		case <-time.After(relaunchAfter):
		case <-r.sender.life.Done():
			return nil
		}
		r.mu.Lock()
		if held = r.held(); !held && r.process == exited && !r.ending {
			err = r.launch()
		}
		r.mu.Unlock()
	}
	if err == nil {
		_ = r.awaitRecovery(r.sender.life) // the checks judge one that never comes back
	}
	return err
}
