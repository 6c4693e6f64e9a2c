package link

// As after a fail-over, the dependency forgets the connection, and the sender is never told.
var hangFault = Kind{name: "hang", Traits: lingering, connection: func(c *connection) {
	dropPackets(c.sender)
	c.end(errSilenced)
}}
