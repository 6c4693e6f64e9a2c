package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hookforge/hookforge/internal/link"
)

// AllLinks stands for every link in a chaos step, and StoreLink is the reference service's to PostgreSQL.
const AllLinks, StoreLink = "all", "store"

// The variables of a link, each followed by its name.
const varLink, varLinkHost, varLinkPort, varLinkURL = "link:", "link_host:", "link_port:", "link_url:"

// Link is something that the sender depends on. It is written in full, or as its To alone.
type Link struct {
	To     Text   `yaml:"to" required:"true" help:"Where the dependency listens: host:port, or its URL."`
	Listen string `yaml:"listen" help:"A fixed address for the link, such as 127.0.0.1:15432, for a sender that is already running."`
}

// UnmarshalText reads the short form.
func (l *Link) UnmarshalText(text []byte) error {
	*l = Link{To: Text(text)}
	return l.To.Validate()
}

// Validate checks as much of the addresses as is known before a run.
func (l Link) Validate() error {
	if _, err := parseDependency(string(l.To)); err != nil && !strings.Contains(string(l.To), "$") {
		return err
	}
	if host, port, _ := net.SplitHostPort(l.Listen); l.Listen != "" && (host == "" || !isPort(port)) {
		return problem("listen", "give a host and a port, such as 127.0.0.1:15432")
	} else if l.Listen == string(l.To) {
		return problem("listen", "the dependency itself listens there: give the link another port, and point the sender at that")
	}
	return nil
}

func isPort(text string) bool {
	number, err := strconv.ParseUint(text, 10, 16)
	return err == nil && number > 0
}

var usualPorts = map[string]string{"postgres": "5432", "postgresql": "5432", "mysql": "3306", "redis": "6379", "amqp": "5672", "nats": "4222", "http": "80"}

// parseDependency gives a URL that has a port, and perhaps no scheme. It quotes nothing, for fear of a password.
func parseDependency(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme == "" && u.User != nil || !isPort(cmp.Or(u.Port(), usualPorts[u.Scheme])) {
		return nil, errors.New("give the dependency's host and port, as in 127.0.0.1:6379, or a URL that has them")
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPorts[u.Scheme]))
	return u, nil
}

var linkName = regexp.MustCompile(`^[\w-]+$`)

func linkVariables(name string) []string {
	return []string{varLink + name, varLinkHost + name, varLinkPort + name, varLinkURL + name}
}

// checkLinks refuses a link that the sender is never told of, since no fault of it could touch anything.
func (p *Profile) checkLinks() error {
	for _, name := range slices.Sorted(maps.Keys(p.Links)) {
		used := slices.ContainsFunc(linkVariables(name), func(v string) bool { return slices.Contains(p.uses.all(), v) })
		switch {
		case !linkName.MatchString(name) || name == AllLinks || name == StoreLink && p.Reference:
			return problem("links", "%.40q cannot name a link: use letters, digits, - and _, and not %s", name, AllLinks)
		case !used && p.Links[name].Listen == "":
			return problem("links."+name, "the sender is never told of this link: give it ${link:%s} or ${link_url:%[1]s}, or give the link a listen address that it already uses", name)
		}
	}
	return nil
}

// Links lists them by name.
func (p Plan) Links() []string {
	names := slices.Sorted(maps.Keys(p.profile.Links))
	if p.Reference && p.settings.onPostgres() {
		names = append(names, StoreLink)
	}
	return names
}

// OneAtATime says that runs side by side would share the sender, or a link's fixed address.
func (p Plan) OneAtATime() bool {
	return p.External || slices.ContainsFunc(p.Links(), func(name string) bool { return p.profile.Links[name].Listen != "" })
}

// LacksLink gives the reason to skip a scenario whose chaos picks this link, or "".
func (p Plan) LacksLink(name string) string {
	if name == "" || name == AllLinks || slices.Contains(p.Links(), name) {
		return ""
	}
	return fmt.Sprintf("it needs a link named %q, and the profile has %s", name, cmp.Or(strings.Join(p.Links(), ", "), "none"))
}

// openLinks sets their variables. A run that breaks no link leaves out those that it can, so that they cost it no CPU.
func (s *Sender) openLinks() error {
	for name, l := range s.profile.Links {
		u, err := parseDependency(l.To.expand(&inputs{scope: s.variables}))
		used := s.profile.uses.all()
		hostIsAssumed := slices.Contains(used, varLinkPort+name) && !slices.Contains(used, varLinkHost+name)
		if err == nil && (s.env.BreaksLinks || l.Listen != "" || hostIsAssumed) {
			u.Host, err = s.openLink(name, l.Listen, link.Address{Network: "tcp", Address: u.Host})
		}
		if err != nil {
			return fmt.Errorf("link %s: %w", name, err)
		}
		values := s.variables.values
		values[varLink+name], values[varLinkURL+name] = text(u.Host), text(strings.TrimPrefix(u.String(), "//"))
		values[varLinkHost+name], values[varLinkPort+name] = text(u.Hostname()), number(u.Port())
	}
	return nil
}

func (s *Sender) openLink(name, listen string, to link.Address) (address string, err error) {
	opened, err := link.Open(cmp.Or(listen, "127.0.0.1:0"), to)
	if err != nil {
		return "", err
	}
	s.links[name] = opened
	return opened.Addr().String(), nil
}

// ReachLinks spares the user a sender's own account of a link that leads nowhere.
func (s *Sender) ReachLinks(ctx context.Context) (err error) {
	for name, l := range s.links {
		if conn, dialErr := l.To.Dial(ctx); dialErr != nil {
			err = errors.Join(err, fmt.Errorf("link %s leads nowhere: %w", name, dialErr))
		} else {
			_ = conn.Close()
		}
	}
	return err
}

// BreakLink puts a fault on one link, or on all. A process that has met one is started again if it exits.
func (s *Sender) BreakLink(name string, fault link.Fault, params link.Params) (end func() (affected int)) {
	s.linkFaults.Add(1)
	for _, r := range s.replicas {
		r.metLinkFault.Store(true)
	}
	var ends []func() int
	for other, l := range s.links {
		if name == other || name == AllLinks || name == "" {
			ends = append(ends, l.Inject(fault, params))
		}
	}
	return func() (affected int) {
		for _, end := range ends {
			affected += end()
		}
		s.linkFaults.Add(-1)
		return affected
	}
}
