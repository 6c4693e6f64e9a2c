package history

// Upgrade gives a record of revision 0, which only names its fault, the traits that the name then stood for.
// No later fault belongs here.
func (r Record) Upgrade() {
	if a := r.Attempt; a != nil {
		a.Endless, a.Withheld = a.Fault == "timeout" || a.Fault == "drip" || a.Fault == "flood", a.Fault == "lost-ack"
	}
	switch c := r.Chaos; {
	case c == nil:
	case c.Subject == Service:
		c.StepTraits = StepTraits{Interrupts: c.Action != "stop", Freezes: c.Action == "pause", Ends: c.Action != "pause"}
	case c.Subject == Queue:
		c.StepTraits = StepTraits{Interrupts: true, Recurs: c.Action != "duplicate" && c.Action != "wipe", Counted: true}
	default:
		c.StepTraits = StepTraits{Interrupts: true, Recurs: true, Freezes: true, Opaque: true}
	}
}
