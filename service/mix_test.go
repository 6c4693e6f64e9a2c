package service

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// Every kind of call runs beside publishes of every size, so that each kind of transaction meets each other in the writer.
func TestEveryAcceptedEventIsStoredWhateverElseIsCalled(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		useSQS(t, &c)
		replicas, r := []*replica{start(t, c), start(t, c)}, newReceiver(t, statuses(200))
		steady := replicas[0].register(r.URL, `"eventTypes":["steady"]`)
		callers := make([]*mixer, 12)
		var all sync.WaitGroup
		for i := range callers {
			m := &mixer{random: rand.New(rand.NewPCG(12, uint64(i))), url: r.URL, endpoint: steady, event: "evt_0000000000000001"}
			callers[i] = m
			all.Go(func() {
				for range 100 {
					call, body, headers := m.next(steady)
					got := replicas[m.random.IntN(2)].try(call, body, headers...)
					if m.note(call, body, got); got.status == 0 || got.status >= http.StatusInternalServerError {
						t.Errorf("%s gave %d %s", call, got.status, got.body)
					}
				}
			})
		}
		all.Wait()
		ids := map[string]bool{}
		for _, m := range callers {
			for _, p := range m.accepted {
				ids[p.id] = true
				if status := replicas[0].await(p.id, "DELIVERED", "DEAD", "UNROUTED").get("status"); p.steady && status != "DELIVERED" {
					t.Fatalf("%s is %s", p.id, status)
				} else if status == "DELIVERED" && len(r.seen(p.id)) == 0 {
					t.Fatalf("%s never arrived", p.id)
				}
			}
		}
		const counter = "hookforge_events_accepted_total"
		if counted := replicas[0].metric(counter) + replicas[1].metric(counter); len(ids) != int(counted) || len(ids) < 400 {
			t.Errorf("%d IDs were given for %v events", len(ids), counted)
		}
	})
}

// mixer is one caller, and what it has made so far.
type mixer struct {
	random               *rand.Rand
	url, endpoint, event string
	accepted             []acceptance
}

type acceptance struct {
	id     string
	steady bool // it is for the endpoint that nobody changes
}

func (m *mixer) next(steady string) (call, body string, headers []string) {
	pick := func(from ...string) string { return from[m.random.IntN(len(from))] }
	types := pick(`[]`, `["a"]`, `["a","b"]`)
	if m.random.IntN(2) == 0 {
		to := pick(`"type":"steady"`, `"type":"a"`, `"type":"b"`, `"type":"nobody's"`, `"endpointId":"`+m.endpoint+`"`)
		if m.random.IntN(4) == 0 {
			headers = []string{"Idempotency-Key", fmt.Sprint(m.random.Uint64())}
		}
		return "POST /v1/events", `{` + to + `,"payload":"` + strings.Repeat("x", m.random.IntN(3)*5000) + `"}`, headers
	}
	endpoint, event := "/v1/endpoints/"+m.endpoint, "/v1/events/"+m.event
	if m.endpoint == steady {
		return "POST /v1/endpoints", `{"url":"` + m.url + `","eventTypes":` + types + `}`, nil
	}
	call, body, _ = strings.Cut(pick(
		"GET /readyz", "GET /readyz", "GET /healthz", "GET /metrics", "GET /openapi.yaml", "GET /v1/endpoints", "GET /v1/deliveries?status=PENDING",
		"GET "+endpoint, "DELETE "+endpoint, "POST "+endpoint+"/rotate-secret", "POST "+endpoint+"/replay", "GET "+event, "POST "+event+"/replay",
		"PATCH "+endpoint+`|{"eventTypes":`+types+`}`, "PATCH "+endpoint+`|{"disabled":`+pick("true", "false")+`}`,
	), "|")
	if strings.HasPrefix(call, "DELETE") {
		m.endpoint = steady
	}
	return call, body, nil
}

func (m *mixer) note(call, body string, got response) {
	switch {
	case call == "POST /v1/endpoints" && got.status == http.StatusCreated:
		m.endpoint = got.get("id")
	case call == "POST /v1/events" && got.status == http.StatusAccepted:
		m.event = got.get("id")
		m.accepted = append(m.accepted, acceptance{m.event, strings.Contains(body, `"steady"`)})
	}
}
