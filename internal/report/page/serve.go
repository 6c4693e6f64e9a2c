package page

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"

	"github.com/vearutop/statigz"
)

// AssetsPath is where a server must mount Assets.
const AssetsPath = "/_assets/"

// Assets serves the scripts and styles, compressed once.
var Assets = sync.OnceValue(func() http.Handler {
	return http.StripPrefix(strings.TrimSuffix(AssetsPath, "/"), statigz.FileServer(assets, statigz.FSPrefix("assets"), statigz.EncodeOnInit))
})

// ServeHTTP answers with the page, which then fetches its assets.
func (p Page) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	data, err := p.render(true)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(data)
}

// Guard refuses a request that came over loopback under another name than
// localhost's or an address. A web page could otherwise point its own name at
// 127.0.0.1, and read the reports through the visitor's browser.
func Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if (local == nil || local.IP.IsLoopback()) && !cannotRebind(r.Host) {
			http.Error(w, "open this page as localhost or by its IP address", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Cache-Control", "no-cache")
		next.ServeHTTP(w, r)
	})
}

func cannotRebind(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || strings.EqualFold(host, "localhost")
}
