package delivery

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
)

// newTestGuard resolves from a table, so that nothing here touches a network.
func newTestGuard(allowed ...string) *Guard {
	g := NewGuard(prefixes(allowed...))
	g.resolve = func(_ context.Context, _, host string) (found []netip.Addr, err error) {
		for text := range strings.FieldsSeq(map[string]string{"public.test": "8.8.8.8", "mixed.test": "8.8.8.8 ::ffff:10.0.0.1"}[host]) {
			found = append(found, netip.MustParseAddr(text))
		}
		if found == nil {
			err = errors.New("no such host")
		}
		return found, err
	}
	return g
}

func TestMetadataIsRefusedWhateverIsAllowed(t *testing.T) {
	g := newTestGuard("0.0.0.0/0", "::/0")
	for _, host := range []string{
		"169.254.169.254", "169.254.169.254.", "169.254.170.2:8080", "2852039166", "0xA9FEA9FE", "0251.0376.0251.0376", "169.254.43518",
		"[::ffff:169.254.169.254]", "[::ffff:a9fe:a9fe]", "[::a9fe:a9fe]", "[::ffff:0:a9fe:a9fe]", "[64:ff9b::a9fe:a9fe]", "[64:ff9b:1::a9fe:a9fe]",
		"[2002:a9fe:a9fe::1]", "[2001:0:808:808::5601:5601]", "[2600::5efe:a9fe:a9fe]", "[fe80::1]", "[fe80::1%25eth0]", "[fd00:ec2::254]",
		"[fd00:c1::a9fe:a9fe]", "[fd00:42::42]", "[fd00:a9fe:a9fe::1]", "[fd00:100::100:200]",
		"100.100.100.200", "168.63.129.16", "METADATA.google.internal.", "①⑥⑨.254.169.254", "public.test@169.254.169.254",
	} {
		if g.CheckURL(t.Context(), "http://"+host+"/") == nil {
			t.Errorf("%s was accepted", host)
		}
	}
}

func TestCheckURL(t *testing.T) {
	g := newTestGuard("192.168.1.0/24")
	for url, says := range map[string]string{
		"https://public.test/a?b=c": "", "HTTP://8.8.8.8:8080": "", "https://later.test": "", "http://192.168.1.9": "",
		"http://[2600::1]": "", "http://[64:ff9b::808:808]": "", "http://[::ffff:192.168.1.9]": "",
		"http://192.168.2.9": "--allow-network", "http://127.0.0.1": "--allow-network", "http://[::1]": "--allow-network",
		"http://0.0.0.0": "--allow-network", "http://[::]": "--allow-network", "http://[fc00::1]": "--allow-network",
		"http://[64:ff9b::a00:1]": "--allow-network", "http://[2002:7f00:1::]": "--allow-network", "http://mixed.test": "--allow-network",
		"public.test/a": "http://", "file:///a": "http://", "http://:80": "host", "http://public.test:0": "port", "http://public.test:65536": "port",
		"http://public.test/?a b": "spaces", "http://public.test/\r\nA: b": "control", "http://a:b@public.test": "password", "http://127.1": "four decimal",
	} {
		err := g.CheckURL(t.Context(), url)
		if (err == nil) != (says == "") || (err != nil && !strings.Contains(err.Error(), says)) {
			t.Errorf("%q gave %v, want %q", url, err, says)
		}
	}
}
