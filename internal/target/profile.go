// Package target drives a sender by its profile: it starts it, registers
// endpoints, publishes events, reads its records, and kills it on demand.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/receiver"
	"github.com/hookforge/hookforge/scenarios"
)

// Default is the name of the reference service's profile.
const Default = "hookforge"

// Profile says how to talk to a sender, and what that sender promises.
type Profile struct {
	Name string `yaml:"name" help:"Its name in reports. By default the file's, or the folder's for profile.yaml."`
	Dir  string `yaml:"-"` // where its commands run; empty for a built-in

	Reference bool `yaml:"reference" help:"The command is hookforge serve: its flags and promises follow the scenario's service block."`

	Command     Command            `yaml:"command" help:"Starts the sender, so that chaos can kill it."`
	Processes   map[string]Command `yaml:"processes" help:"In place of command: the sender's several processes, by name."`
	StopSignal  Signal             `yaml:"stop_signal" help:"What asks the sender to end; TERM by default."`
	Env         map[string]Text    `yaml:"env" help:"Added to the environment of the sender and of the profile's commands."`
	Control     Control            `yaml:"control" help:"Commands that act on a sender that the harness does not start."`
	Links       map[string]Link    `yaml:"links" help:"What the sender depends on, by name, so that chaos can break the way there."`
	Receiver    Receiver           `yaml:"receiver" help:"Where the receiver listens, and how the sender reaches it."`
	URL         Text               `yaml:"url" help:"What comes before each request's path."`
	Headers     Headers            `yaml:"headers" help:"Sent with every request."`
	Ready       Request            `yaml:"ready" help:"A request that gets a 2xx once the sender is up, such as GET /healthz."`
	ReadyWithin units.Duration     `yaml:"ready_within" help:"How long the sender may take to come up."`
	Secret      Text               `yaml:"secret" help:"The signing secret, if the sender has one fixed secret."`

	Before         Steps    `yaml:"before" help:"Steps before the sender starts."`
	Setup          Steps    `yaml:"setup" help:"Steps, once a run."`
	Topic          Steps    `yaml:"topic" help:"Steps, once a topic."`
	Endpoint       Steps    `yaml:"endpoint" help:"Steps, once an endpoint."`
	AfterEndpoints Steps    `yaml:"after_endpoints" help:"Steps, once every endpoint is registered."`
	Teardown       Steps    `yaml:"teardown" help:"Steps at the end of a run."`
	After          Steps    `yaml:"after" help:"Steps once the sender has ended."`
	Changes        Changes  `yaml:"changes" help:"Steps that change one endpoint, for chaos."`
	Hurry          Steps    `yaml:"hurry" help:"Steps that make waiting retries due now."`
	Publish        *Publish `yaml:"publish" required:"true" help:"How one event is given to the sender."`

	Delivery      receiver.Delivery `yaml:"delivery" help:"Where the sender's requests keep the ID, the payload and the signature."`
	Dead          *Dead             `yaml:"dead" help:"Where the sender's dead letters are read."`
	Status        *Status           `yaml:"status" help:"How to read the sender's own record of an event."`
	Promises      *Promises         `yaml:"promises" help:"What the checks hold the sender to."`
	KnownFailures []KnownFailure    `yaml:"known_failures" help:"scenario/check: shown, but does not fail the suite."`

	file *yamlfile.File
	uses usage
}

// Receiver is where the fake receiver listens. Empty fields mean loopback, without TLS.
type Receiver struct {
	Listen string        `yaml:"listen" help:"The IP address to listen on; 127.0.0.1 by default."`
	Host   string        `yaml:"host" help:"The name or address by which the sender reaches the receiver."`
	TLS    *receiver.TLS `yaml:"tls" help:"auto, which writes its authority to $ca, or {cert, key}."`
}

// Validate refuses ports, since each run takes free ones.
func (r Receiver) Validate() error {
	for key, address := range map[string]string{"listen": r.Listen, "host": r.Host} {
		if net.ParseIP(address) == nil && strings.ContainsAny(address, ":/ ") {
			return problem(key, "give a name or an IP address alone: each run takes free ports")
		}
	}
	return nil
}

// Load reads a built-in profile, or else a file. An empty name means Default.
func Load(nameOrPath string) (*Profile, error) {
	nameOrPath = cmp.Or(nameOrPath, Default)
	bare := !strings.ContainsAny(nameOrPath, "./")
	if source, found := scenarios.Targets.Read(nameOrPath); bare && found {
		return Parse(nameOrPath+".yaml", source)
	}
	file, err := yamlfile.Read(nameOrPath)
	if bare && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w (or give a profile's path)", units.Unknown("target", nameOrPath, scenarios.Targets.Names()))
	} else if err != nil {
		return nil, err
	}
	path, err := filepath.Abs(nameOrPath)
	if err != nil {
		return nil, err
	}
	profile, err := decode(path, file)
	if err != nil {
		return nil, err
	}
	profile.Dir = filepath.Dir(path)
	return profile, nil
}

// Parse reads a profile's text. The file's name gives the profile's, and begins each error.
func Parse(fileName string, source []byte) (*Profile, error) {
	file, err := yamlfile.Parse(fileName, source)
	if err != nil {
		return nil, err
	}
	return decode(fileName, file)
}

func decode(fileName string, file *yamlfile.File) (*Profile, error) {
	name := strings.TrimSuffix(filepath.Base(fileName), filepath.Ext(fileName))
	if folder := filepath.Base(filepath.Dir(fileName)); name == "profile" && folder != "." && folder != "/" {
		name = folder
	}
	profile := &Profile{Name: name, file: file}
	if err := file.Decode(profile); err != nil {
		return nil, redact.New(profile.Document()).Error(err)
	}
	return profile, nil
}

// public are the keys that say where a secret is, as capture: {token: data.token} does, and hold none.
var public = regexp.MustCompile(`^(delivery|receiver|known_failures|status\.path|(changes\.)?\w+\.capture)\b`)

// Document is the profile for a run folder to keep, with no variable expanded.
// It has no comments, since a secret in one could not be told from prose.
func (p *Profile) Document() redact.Document {
	return redact.Document{YAML: p.file.Clone().YAML(), Variables: true, Public: public}
}

// Validate checks what concerns several sections, and notes which variables each one uses.
func (p *Profile) Validate() error {
	switch {
	case p.Publish == nil:
		return errors.New("a profile needs publish, as in publish: {request: POST /events, body: {url: $url, data: $payload}}")
	case strings.TrimSpace(p.Name) == "":
		return problem("name", "give a name, or leave the key out")
	case p.Reference && p.Promises != nil:
		return problem("promises", "the reference service's promises follow the scenario's service block")
	case p.Reference && len(p.Command) == 0:
		return problem("reference", "the reference service needs a command to add its flags to")
	case p.URL != "" && !isAbsolute(string(p.URL)):
		return problem("url", "it must start with http:// or https://")
	}
	for name := range p.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return problem("env", "%.60q is not the name of an environment variable", name)
		}
	}
	err := p.checkProcesses()
	if err != nil {
		return err
	}
	if p.uses, err = p.checkVariables(); err != nil {
		return err
	}
	switch {
	case !p.uses.mentions("publish", varPayload, varPayloadString):
		return problem("publish.body", "it must hold $payload or $payload_string")
	case p.subscribes() && p.uses.narrowest("publish") < topicLevel:
		return problem("publish", "nothing here tells the sender which endpoint an event is for: use $topic, or a value that a topic or endpoint step captures")
	}
	return cmp.Or(p.checkLinks(), p.checkChanges())
}
