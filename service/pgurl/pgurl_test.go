package pgurl

import "testing"

func TestEscape(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://a:P@ss@w@127.0.0.1/b":    "postgres://a:P%40ss%40w@127.0.0.1/b",
		"postgresql://127.0.0.1/b?user=a@b":  "postgresql://127.0.0.1/b?user=a@b",
		"postgres://a@127.0.0.1:1,[::1]:2/b": "postgres://a@127.0.0.1:1,[::1]:2/b",
		"postgres://a:p@ss/word@127.0.0.1/b": "",
		"postgres://a:p@ss?w=rd@127.0.0.1/b": "",
		"mysql://a:p@127.0.0.1/b":            "",
	} {
		if got, err := Escape(address); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %q and %v, want %q", address, got, err, want)
		}
	}
}
