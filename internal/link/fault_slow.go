package link

import "time"

// It holds the request rather than the reply, so that no lease or lock runs down unseen.
var slowFault = Kind{name: "slow", Traits: passing, Defaults: Params{Delay: 500 * time.Millisecond}, request: func(p Params, next *chunk) {
	next.due = time.Now().Add(p.Delay)
}}
