package receiver

// Close closes the connection before any byte.
const Close Fault = "close"

var closeFault = faultKind{name: Close}
