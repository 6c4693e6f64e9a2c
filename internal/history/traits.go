package history

// A fault's name is only for people. The judge goes by the traits that its record carries.

// AnswerTraits say what a receiver's fault does to an answer.
type AnswerTraits struct {
	// Endless answers are never completed, so only the sender can end the request.
	Endless bool `json:"endless,omitempty"`
	// Withheld says that the receiver acted on the status, but never sent it.
	Withheld bool `json:"withheld,omitempty"`
}

// StepTraits say what a chaos step can do to a correct sender.
type StepTraits struct {
	// Interrupts can come between an attempt and the storing of its result, so that one attempt is repeated or missed.
	Interrupts bool `json:"interrupts,omitempty"`
	// Recurs can do so to every attempt while it lasts, as deletes that keep failing do.
	Recurs bool `json:"recurs,omitempty"`
	// Freezes can hold an attempt up half-way, and let it go on afterwards.
	Freezes bool `json:"freezes,omitempty"`
	// Lingers can interrupt once more at any later time, as when the sender next uses a connection that it broke.
	Lingers bool `json:"lingers,omitempty"`
	// Ends the sender's process, which tests little unless a request is open.
	Ends bool `json:"ends,omitempty"`
	// Releases the sender from all that it owes the step's group.
	Releases bool `json:"releases,omitempty"`
	// Counted steps know how much they touched, and say so in Affected.
	Counted bool `json:"counted,omitempty"`
	// Opaque steps are the user's own, so only their effects can show that they did anything.
	Opaque bool `json:"opaque,omitempty"`
}

// Upsets reports whether the sender may have to take up work again after the step.
func (t StepTraits) Upsets() bool { return t.Interrupts || t.Ends }
