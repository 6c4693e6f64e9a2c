package receiver

// Redirect points to another path, which takes anything.
const Redirect Fault = "redirect"

var redirectFault = faultKind{name: Redirect, replies: true, status: 302, otherClass: "redirect needs a 3xx status, or none for 302"}
