package queues

import "github.com/hookforge/hookforge/internal/sqsserver"

var throttleFault = Kind{name: "throttle", Traits: recurring, Defaults: Params{Chance: 0.5}, meet: refuseWith(sqsserver.Throttled)}
