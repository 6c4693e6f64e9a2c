package loadgen

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"sync"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// hit is one event on its way through vegeta.
type hit struct {
	due     dueEvent
	payload *[]byte
	event   Event

	id      string // if the request chose it
	failure error
	answer  Answer
}

// attack joins vegeta's targets to its results. A targeter is not told the sequence number,
// so the event's own rides in the URL's fragment, which comes back in the result and is never sent.
type attack struct {
	ctx       context.Context
	api       API
	publisher Publisher

	mu       sync.Mutex
	underWay map[string]*hit // by fragment
}

func newAttack(ctx context.Context, api API, publisher Publisher) *attack {
	return &attack{ctx: ctx, api: api, publisher: publisher, underWay: map[string]*hit{}}
}

// run yields each hit with its answer, and the result that it was read from. It must be read to its end.
func (a *attack) run(pacer vegeta.Pacer, workers int, next func() *hit) iter.Seq2[*hit, *vegeta.Result] {
	attacker := vegeta.NewAttacker(vegeta.Workers(1), vegeta.MaxWorkers(uint64(workers)),
		vegeta.Client(&http.Client{Transport: a}), vegeta.Redirects(vegeta.NoFollow))
	targeter := vegeta.Targeter(func(target *vegeta.Target) error {
		a.aim(next(), target)
		return nil
	})
	return func(yield func(*hit, *vegeta.Result) bool) {
		for result := range attacker.Attack(targeter, pacer, 0, "") {
			yield(a.read(result), result)
		}
	}
}

func (a *attack) aim(h *hit, target *vegeta.Target) {
	if a.api != nil {
		h.id = a.api.Aim(h.event, target)
	}
	address, _, _ := strings.Cut(target.URL, "#")
	number := strconv.Itoa(h.event.Number)
	target.URL = address + "#" + number
	a.mu.Lock()
	defer a.mu.Unlock()
	a.underWay[number] = h
}

// RoundTrip lets a Publisher stand where the transport does, so that both are paced and timed alike.
func (a *attack) RoundTrip(request *http.Request) (response *http.Response, err error) {
	a.mu.Lock()
	h := a.underWay[request.URL.Fragment]
	a.mu.Unlock()
	if a.api == nil {
		h.answer = a.publisher.Publish(a.ctx, h.event)
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
	}
	delete(request.Header, "X-Vegeta-Seq") // the request is the API's, and no more
	response, h.failure = a.api.RoundTrip(request.WithContext(a.ctx))
	return response, h.failure
}

func (a *attack) read(result *vegeta.Result) *hit {
	_, number, _ := strings.Cut(result.URL, "#")
	a.mu.Lock()
	h := a.underWay[number]
	delete(a.underWay, number)
	a.mu.Unlock()
	if a.api == nil {
		return h
	}
	if h.failure == nil && result.Code == 0 { // the URL does not parse, or the answer's body broke off
		h.failure = errors.New(result.Error)
	}
	if h.answer = a.api.Read(result, h.failure); h.answer.ID == "" {
		h.answer.ID = h.id
	}
	return h
}
