package queues

import (
	"net/http"
	"time"

	"github.com/hookforge/hookforge/internal/sqsserver"
)

var slowFault = Kind{name: "slow", Traits: recurring, Defaults: Params{Chance: 1, Delay: 500 * time.Millisecond}, meet: slow}

// slow holds the request rather than the answer, so that it eats no visibility timeout unseen.
func slow(in *injection, w http.ResponseWriter, c call) {
	if in.applies() {
		select {
		case <-time.After(in.Delay):
		case <-c.request.Context().Done():
			sqsserver.Unavailable.Write(w)
			return
		}
	}
	c.pass(w)
}
