// Package pgurl reads a postgres:// URL whose password may hold a raw @.
package pgurl

import (
	"errors"
	"regexp"
	"strings"
)

// ErrInvalid does not quote the URL, since the password cannot always be found in a broken one.
var ErrInvalid = errors.New("not a valid URL of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE (in a password, write / as %2F, ? as %3F and # as %23)")

var urlParts = regexp.MustCompile(`(?s)^(postgres(?:ql)?://)([^/?#]*)([^?]*)(.*)$`)

// Escape takes a password up to the host's own @. The driver stops at the first, and would
// then look up the rest as a host, and quote it. An @ further on may be a password's too, and is refused.
func Escape(address string) (string, error) {
	parts := urlParts.FindStringSubmatch(address)
	if parts == nil {
		return "", ErrInvalid
	}
	scheme, authority, path, query := parts[1], parts[2], parts[3], parts[4]
	signs := strings.Count(authority, "@")
	if strings.Contains(path, "@") || signs > 0 && strings.Contains(query, "@") {
		return "", ErrInvalid
	}
	return scheme + strings.Replace(authority, "@", "%40", max(signs-1, 0)) + path + query, nil
}
