package link

// A new connection is reset, not refused by a shut port, so that it can be counted.
var cutFault = Kind{name: "cut", Traits: lingering, connection: func(c *connection) { c.end(errReset) }}
