package queues

import "github.com/hookforge/hookforge/internal/sqsserver"

var downFault = Kind{name: "down", Traits: recurring, Defaults: Params{Chance: 1}, cutsPolls: true, meet: refuseWith(sqsserver.Unavailable)}
