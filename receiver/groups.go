package receiver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Groups is several Handlers on one server, each under /NAME. A single one takes every path.
type Groups map[string]*Handler

func (g Groups) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	segment, _, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	name, _ := url.PathUnescape(segment)
	if len(g) == 1 {
		name = g.names()[0]
	}
	if h := g.find(w, name); h != nil {
		h.ServeHTTP(w, r)
	}
}

func (g Groups) names() []string { return slices.Sorted(maps.Keys(g)) }

// find answers 404 if it returns nil.
func (g Groups) find(w http.ResponseWriter, name string) *Handler {
	if g[name] == nil {
		http.Error(w, units.Unknown("group", name, g.names()).Error(), http.StatusNotFound)
	}
	return g[name]
}

// Control is an HTTP API over the groups. It shows every request's headers
// and body, so keep it off the address that senders reach.
//
//	GET /groups                          the names
//	GET /groups/{name}/rules             as YAML
//	PUT /groups/{name}/rules             from YAML or JSON
//	GET /groups/{name}/attempts?after=N  those whose seq is above N
func (g Groups) Control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /groups", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, g.names()) })
	for pattern, action := range map[string]func(*Handler, http.ResponseWriter, *http.Request) error{
		"GET /groups/{name}/rules":    (*Handler).getRules,
		"PUT /groups/{name}/rules":    (*Handler).putRules,
		"GET /groups/{name}/attempts": (*Handler).getAttempts,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if h := g.find(w, r.PathValue("name")); h != nil {
				if err := action(h, w, r); err != nil {
					http.Error(w, err.Error(), http.StatusBadRequest)
				}
			}
		})
	}
	return localNamesOnly(mux)
}

// localNamesOnly keeps out a web page whose own domain has been pointed at loopback.
func localNamesOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		host := (&url.URL{Host: r.Host}).Hostname()
		if local != nil && local.IP.IsLoopback() && host != "localhost" && net.ParseIP(host) == nil {
			http.Error(w, "on loopback, reach this API as localhost or by its IP address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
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
