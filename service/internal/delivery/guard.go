package delivery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// Guard keeps deliveries away from the networks behind the service.
type Guard struct {
	allowed []netip.Prefix
	public  *ssrf.Guardian
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Loopback is what to allow for local development.
var Loopback = prefixes("127.0.0.0/8", "::1/128")

// NewGuard allows public addresses and the given ranges.
func NewGuard(allowed []netip.Prefix) *Guard {
	return &Guard{allowed, ssrf.New(), net.DefaultResolver.LookupNetIP}
}

// forbidden is link-local, and the clouds' metadata services that live elsewhere.
var forbidden = prefixes(
	"169.254.0.0/16", "fe80::/10",
	"fd00:ec2::/32",          // AWS
	"fd20:ce::254/128",       // Google
	"168.63.129.16/32",       // Azure
	"100.100.100.200/32",     // Alibaba
	"fd00:100::100:200/128",  // Alibaba
	"192.0.0.192/32",         // Oracle
	"fd00:c1::a9fe:a9fe/128", // Oracle
	"fd00:42::42/128",        // Scaleway
	"fd00:a9fe:a9fe::1/128",  // Linode
)

var metadataNames = []string{"metadata", "metadata.goog", "metadata.google.internal", "instance-data", "instance-data.ec2.internal"}

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// CheckAddress refuses an address, judging also any IPv4 address that it wraps.
func (g *Guard) CheckAddress(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	all := append(wrapped(address), address)
	if slices.ContainsFunc(all, func(a netip.Addr) bool { return within(forbidden, a) }) {
		return fmt.Errorf("%s is a link-local or cloud metadata address, which is never allowed", address)
	}
	if nat64.Contains(address) {
		all = all[:1] // on an IPv6-only network, this is how public IPv4 hosts are reached
	}
	for _, a := range all {
		switch {
		case within(g.allowed, a), g.public.SafeAddr(a) == nil:
		case a.IsLoopback():
			return fmt.Errorf("%s is a loopback address: start the service with --dev to allow it, or name it in --allow-network", a)
		default:
			return fmt.Errorf("%s is not a public address, and no --allow-network range holds it", a)
		}
	}
	return nil
}

var (
	nat64 = ssrf.IPv6NAT64Prefix
	// The IPv4-compatible, IPv4-translated and both NAT64 forms end in the address.
	endsInIPv4 = append(prefixes("::/96", "::ffff:0:0:0/96", "64:ff9b:1::/48"), nat64)
	sixToFour  = netip.MustParsePrefix("2002::/16")
	teredo     = netip.MustParsePrefix("2001::/32")
)

// wrapped returns the IPv4 addresses to which an IPv6 address may be translated.
func wrapped(address netip.Addr) (inner []netip.Addr) {
	if address.Is4() || address.IsLoopback() {
		return nil
	}
	b := address.As16()
	at := func(i int) netip.Addr { return netip.AddrFrom4([4]byte(b[i:])) }
	if isatap := b[8]&^2 == 0 && string(b[9:12]) == "\x00\x5e\xfe"; isatap || within(endsInIPv4, address) {
		inner = append(inner, at(12))
	}
	if sixToFour.Contains(address) {
		inner = append(inner, at(2))
	}
	if teredo.Contains(address) {
		inner = append(inner, at(4), netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}))
	}
	return inner
}

// control checks the address that is really dialled, whatever the name resolved to before.
func (g *Guard) control(_, address string, _ syscall.RawConn) error {
	dialled, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.CheckAddress(dialled.Addr())
}

var (
	visibleASCII = regexp.MustCompile(`^[!-~]*$`)
	// Some resolvers read a host that ends in a number as an address, in decimal, octal or hex.
	endsInNumber = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
)

// CheckURL refuses a URL that cannot be delivered to. A name that does not
// resolve yet is accepted, since each connection is checked again.
func (g *Guard) CheckURL(ctx context.Context, text string) error {
	target, err := url.Parse(text)
	switch {
	case err != nil:
		return errors.Unwrap(err)
	case target.Scheme != "http" && target.Scheme != "https", target.Hostname() == "":
		return errors.New("must begin with http:// or https:// and a host")
	case !visibleASCII.MatchString(text + target.Host):
		return errors.New("must be ASCII without spaces: percent-encode the path and write the host in punycode")
	case target.User != nil:
		return errors.New("must not hold a user name or password")
	}
	if port, err := strconv.ParseUint(target.Port(), 10, 16); target.Port() != "" && (err != nil || port == 0) {
		return errors.New("the port must be from 1 to 65535")
	}
	host := strings.TrimSuffix(strings.ToLower(target.Hostname()), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return g.CheckAddress(address)
	}
	if endsInNumber.MatchString(host) {
		return errors.New("an IPv4 address must be written as four decimal numbers")
	}
	if slices.Contains(metadataNames, host) {
		return fmt.Errorf("%s is a cloud metadata service, which is never allowed", host)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, _ := g.resolve(ctx, "ip", target.Hostname())
	for _, address := range addresses {
		if err := g.CheckAddress(address); err != nil {
			return fmt.Errorf("%s: %w", host, err)
		}
	}
	return nil
}
