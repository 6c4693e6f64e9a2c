package receiver

// LostAck takes the event, then drops the connection.
const LostAck Fault = "lost-ack"

var lostAckFault = faultKind{
	name: LostAck, Traits: Traits{Withheld: true},
	status: 200, otherClass: "lost-ack takes the event, so it needs a 2xx status, or none for 200",
}
