package receiver

// Refuse shuts the port.
const Refuse Fault = "refuse"

var refuseFault = faultKind{name: Refuse, Traits: Traits{Shuts: true}, resets: true}
