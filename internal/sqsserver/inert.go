package sqsserver

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
)

// inert attributes are those that provisioning tools send, and that no consumer can feel.
// They are checked and read back, since Terraform waits to see what it has set.
var inert = map[string]func(text string) bool{
	"Policy":               isJSON,
	"RedriveAllowPolicy":   isJSON,
	"KmsMasterKeyId":       func(string) bool { return true },
	"SqsManagedSseEnabled": func(text string) bool { return text == "true" || text == "false" },
	"KmsDataKeyReusePeriodSeconds": func(text string) bool {
		n, err := strconv.Atoi(text)
		return err == nil && n >= 60 && n <= 86_400
	},
}

func isJSON(text string) bool { return json.Valid([]byte(text)) }

type tagRequest struct {
	addressed
	Tags    map[string]string // TagQueue's, to set
	TagKeys []string          // UntagQueue's, to remove
}

func (s *Server) changeTags(_ *http.Request, q *namedQueue, request *tagRequest) (any, *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(q.tags, request.Tags)
	for _, key := range request.TagKeys {
		delete(q.tags, key)
	}
	return done{}, nil
}

func (s *Server) listQueueTags(_ *http.Request, q *namedQueue, _ *addressed) (any, *Error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return struct {
		Tags map[string]string `json:",omitempty"`
	}{maps.Clone(q.tags)}, nil
}
