package receiver

// Timeout never answers.
const Timeout Fault = "timeout"

var timeoutFault = faultKind{name: Timeout, Traits: Traits{Endless: true}}
