package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

type endpoint struct {
	ID, Topic, URL, Secret string
	Gone                   bool
	Rotations              int
	FirstURL               string `json:",omitzero"` // for bug.UndoesMove
}

type key struct {
	Event    string `json:"event"`
	Endpoint string `json:"endpoint"`
}

type state string

const (
	open      state = "open"
	delivered state = "delivered"
	refused   state = "refused"
	spent     state = "spent" // its dead letter is still to be sent
	dead      state = "dead"
	forgotten state = "forgotten" // only a bug leads here
)

type delivery struct {
	key
	State    state
	Attempts int
	Due      time.Time `json:",omitzero"`

	// Only bugs use these.
	Number      int
	Strikes     int       `json:",omitzero"`
	FirstSigned int64     `json:",omitzero"`
	FirstTo     *endpoint `json:"-"`
	Unanswered  int       `json:",omitzero"`
	BackoffDue  time.Time `json:",omitzero"`
}

// entry is one line of the journal.
type entry struct {
	Endpoint   *endpoint  `json:",omitempty"`
	Payload    []byte     `json:",omitempty"` // of the deliveries' event, when it is new
	Deliveries []delivery `json:",omitempty"`
}

// save does not sync: what was written outlives a killed process, and chaos goes no further than that.
func (s *sender) save(e entry) {
	line, err := json.Marshal(e)
	orExit(err)
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err = s.journal.Write(append(line, '\n'))
	orExit(err)
	s.apply(e)
}

func (s *sender) apply(e entry) {
	if e.Endpoint != nil {
		s.endpoints[e.Endpoint.ID] = *e.Endpoint
		if s.slots[e.Endpoint.ID] == nil {
			s.slots[e.Endpoint.ID] = make(chan struct{}, endpointSlots)
			if s.batch > 0 {
				go s.runLane(e.Endpoint.ID)
			}
		}
	}
	for _, d := range e.Deliveries {
		if e.Payload != nil {
			s.payloads[d.Event] = e.Payload
			s.lanes[d.Endpoint] = append(s.lanes[d.Endpoint], d.key)
		}
		if d.State == dead {
			s.givenUp = append(s.givenUp, d.key)
		}
		s.deliveries[d.key] = d
		delete(s.waiting, d.key)
		if d.State == open || d.State == spent {
			s.waiting[d.key] = time.Time{}
		}
	}
}

// recover replays the journal, and cuts off a line that a kill left unfinished.
func (s *sender) recover(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	orExit(err)
	content, err := io.ReadAll(file)
	orExit(err)
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	orExit(file.Truncate(int64(len(content))))
	for line := range bytes.Lines(content) {
		var e entry
		orExit(json.Unmarshal(line, &e))
		s.misread(&e)
		s.apply(e)
	}
	if s.bugs.has(bug.ForgetsOnRestart) {
		clear(s.waiting)
	}
	for k := range s.waiting {
		if len(s.waiting) > firstPage && s.bugs.has(bug.RecoversFirstPage) {
			delete(s.waiting, k)
		}
	}
	s.journal = file
}
