package receiver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/goccy/go-yaml"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Control is an HTTP API over named Handlers. It shows every request's headers
// and body, so keep it off the address that senders reach.
//
//	GET /groups                          the names
//	GET /groups/{name}/rules             as YAML
//	PUT /groups/{name}/rules             from YAML or JSON
//	GET /groups/{name}/attempts?after=N  those whose seq is above N
func Control(groups map[string]*Handler) http.Handler {
	names := slices.Sorted(maps.Keys(groups))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /groups", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, names) })
	for pattern, action := range map[string]func(*Handler, http.ResponseWriter, *http.Request) error{
		"GET /groups/{name}/rules":    (*Handler).getRules,
		"PUT /groups/{name}/rules":    (*Handler).putRules,
		"GET /groups/{name}/attempts": (*Handler).getAttempts,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			name := r.PathValue("name")
			if groups[name] == nil {
				http.Error(w, units.Unknown("group", name, names).Error(), http.StatusNotFound)
			} else if err := action(groups[name], w, r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		})
	}
	return mux
}

func (h *Handler) getRules(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	return yaml.NewEncoder(w).Encode(h.Rules())
}

func (h *Handler) putRules(w http.ResponseWriter, r *http.Request) error {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(yamlfile.MaxSize)))
	if err != nil {
		return err
	}
	rules, err := ParseRules(string(text))
	if err != nil {
		return err
	}
	if err := h.SetRules(rules...); err != nil {
		return err
	}
	return h.getRules(w, r)
}

func (h *Handler) getAttempts(w http.ResponseWriter, r *http.Request) error {
	text := r.URL.Query().Get("after")
	after, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil {
		return fmt.Errorf("after: %q is not the seq of an attempt", text)
	}
	writeJSON(w, slices.DeleteFunc(h.Attempts(), func(a Attempt) bool { return a.Seq <= after }))
	return nil
}

func writeJSON[T any](w http.ResponseWriter, list []T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(list) // it fails only if the client has left
}
