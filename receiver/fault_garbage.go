package receiver

import "net"

// Garbage answers with something other than HTTP.
const Garbage Fault = "garbage"

var garbageFault = faultKind{name: Garbage, last: func(conn net.Conn, _ Answer) {
	_, _ = conn.Write([]byte("\x00\xff\xfe this is not HTTP \x1b\x07\r\n\r\n"))
}}
