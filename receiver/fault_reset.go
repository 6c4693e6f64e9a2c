package receiver

// Reset resets the connection.
const Reset Fault = "reset"

var resetFault = faultKind{name: Reset, resets: true}
