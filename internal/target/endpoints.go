package target

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/hookforge/hookforge/internal/history"
)

// endpoint is what the sender has been told of one. A change replaces it, since publishes read it meanwhile.
type endpoint struct {
	*scope
	deleted bool
}

// makeEndpoints gives every topic and endpoint its name, URL and secret.
func (s *Sender) makeEndpoints() {
	layout := s.env.Layout
	s.endpoints = make([]atomic.Pointer[endpoint], layout.Endpoints()+1)
	add := func(name string, first, count int) {
		topic := s.newScope(s.variables, topicLevel)
		topic.values[varTopic] = text("hf_" + identifier(s.env.Run) + "_" + name)
		s.topics = append(s.topics, topic)
		for i := first; i < first+count; i++ {
			variables := s.newScope(topic, endpointLevel)
			variables.values[varURL] = text(s.env.URL(i))
			s.slot(i).Store(&endpoint{scope: variables})
		}
	}
	for _, topic := range layout.Topics() {
		add(strconv.Itoa(topic.Index), topic.FirstEndpoint, topic.Endpoints)
	}
	add("canary", history.Canary, 1)
}

func (s *Sender) newScope(parent *scope, at level) *scope {
	child := parent.child()
	if s.profile.uses.secretMade == at {
		child.values[varSecret] = s.keep(newSecret())
	}
	return child
}

// slot, endpoint and firstOf take history.Canary too.
func (s *Sender) slot(index int) *atomic.Pointer[endpoint] {
	return &s.endpoints[(index+len(s.endpoints))%len(s.endpoints)]
}

func (s *Sender) endpoint(index int) *endpoint { return s.slot(index).Load() }

func (s *Sender) firstOf(topic int) *endpoint {
	if topic == history.Canary {
		return s.endpoint(history.Canary)
	}
	return s.endpoint(s.env.Layout.Topics()[topic].FirstEndpoint)
}

func (s *Sender) endpointsFile() string { return filepath.Join(s.env.Dir, "hookforge-endpoints.json") }

// writeEndpoints brings $endpoints up to date, if the profile uses it.
func (s *Sender) writeEndpoints() error {
	if !s.profile.uses.endpointsFile {
		return nil
	}
	var list []map[string]string
	for i := range s.endpoints {
		if e := s.endpoint(i); !e.deleted {
			list = append(list, map[string]string{varTopic: e.lookup(varTopic).text, varURL: e.lookup(varURL).text, varSecret: e.lookup(varSecret).text})
		}
	}
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false) // a URL's & stays as it is, for tools that only read text
	if err := encoder.Encode(list); err != nil {
		return err
	}
	return os.WriteFile(s.endpointsFile(), file.Bytes(), 0o600)
}
