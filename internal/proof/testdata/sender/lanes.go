package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

// With -batch, the sender has no queue. Each endpoint has a lane, which makes one request at a time.

const laneEvery = 20 * time.Millisecond

func (s *sender) runLane(id string) {
	for {
		some := s.nextInLane(id)
		if len(some) == 0 {
			time.Sleep(laneEvery)
			continue
		}
		s.underWay.RLock()
		to, a := s.endpoint(id), answer{status: http.StatusGone}
		if !to.Gone || some[0].Attempts > 0 && s.bugs.strike(bug.RetriesDeleted, &some[0]) {
			a = s.attempt(&some[0], to, some[1:]...)
		}
		for i := range some {
			d := &some[i]
			s.decide(d, to, a)
			if d.Attempts, d.Due = d.Attempts+1, some[0].Due; d.State == spent {
				d.State = dead
			}
		}
		s.save(entry{Deliveries: some})
		s.underWay.RUnlock()
	}
}

// nextInLane takes the deliveries that are due. In order, it stops at the first that is not.
func (s *sender) nextInLane(id string) (some []delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lane := s.lanes[id]
	for len(lane) > 0 && s.deliveries[lane[0]].State != open {
		lane = lane[1:]
	}
	s.lanes[id] = lane
	now := time.Now()
	for i := 0; i < len(lane) && len(some) < s.batch; i++ {
		switch d := s.deliveries[lane[i]]; {
		case d.State != open:
		case !d.Due.After(now):
			some = append(some, d)
		case s.ordered && !s.bugs.touch(bug.SkipsAhead, d.Number):
			return some
		}
	}
	return some
}

// wrap makes the body of one request, and returns its Content-Type.
func (s *sender) wrap(payloads [][]byte, ids []string) (body []byte, contentType string) {
	var items []string
	for i, payload := range payloads {
		var compact bytes.Buffer
		orExit(json.Compact(&compact, payload))
		items = append(items, fmt.Sprintf(`{"id":%q,"data":%s}`, ids[i], &compact))
	}
	switch s.format {
	case "array":
		return []byte(`{"version":1,"batch":{"events":[` + strings.Join(items, ",") + `]}}`), "application/json"
	case "lines":
		return []byte(strings.Join(items, "\n") + "\n"), "application/x-ndjson"
	case "form":
		return []byte(url.Values{"id": ids, "payload": {string(payloads[0])}}.Encode()), "application/x-www-form-urlencoded"
	}
	return payloads[0], "application/json"
}

func compress(body []byte) []byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = writer.Write(body)
	orExit(writer.Close())
	return packed.Bytes()
}

// hurry makes every waiting retry due. It is not saved, so a restart undoes it.
func (s *sender) hurry(http.ResponseWriter, *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, d := range s.deliveries {
		if d.State == open {
			d.Due = time.Time{}
			s.deliveries[k] = d
		}
	}
}

func (s *sender) listDead(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(w, `{"items": %s}`, encode(slices.Concat([]key{}, s.givenUp)))
}
