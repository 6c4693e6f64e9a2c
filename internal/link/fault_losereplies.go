package link

// A stream cannot go on after a gap, so the connection is reset with the reply. Were every
// reply lost, no transaction would get as far as its commit, which is the reply that matters.
var loseRepliesFault = Kind{name: "lose-replies", Traits: passing, Defaults: Params{Chance: 0.2}, reply: func(c *connection) { c.end(errReset) }}
