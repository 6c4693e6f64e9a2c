package target

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/port"
	"github.com/hookforge/hookforge/internal/redact"
)

// CheckEnvironment reports the environment variables that the plan needs and that are not set.
func (p Plan) CheckEnvironment() error {
	names := p.profile.Variables()
	if name, isVariable := storeVariable(p.settings.Store); isVariable && p.Reference {
		names = append(names, name)
	}
	missing := slices.DeleteFunc(names, func(name string) bool { return os.Getenv(name) != "" })
	if len(missing) > 0 {
		return fmt.Errorf("target %s needs environment variables that are not set: %s", p.Name, strings.Join(missing, ", "))
	}
	return nil
}

func (s *Sender) setVariables() (err error) {
	if s.env.Dir, err = filepath.Abs(s.env.Dir); err != nil {
		return err
	}
	settings := s.plan.settings
	var waits []string
	for _, wait := range settings.Waits() {
		waits = append(waits, seconds(wait))
	}
	values := map[string]value{
		varRun: text(s.env.Run), varDir: text(s.env.Dir),
		varMaxAttempts: number(strconv.Itoa(settings.MaxAttempts)),
		varTimeout:     number(seconds(time.Duration(settings.Timeout))),
		varBackoff:     {text: strings.Join(waits, ","), json: "[" + strings.Join(waits, ",") + "]"},
	}
	s.variables = &scope{values: values}
	for _, name := range s.profile.Variables() {
		values[name] = text(os.Getenv(name))
		if !net.ParseIP(values[name].text).IsLoopback() { // which tells nothing, and is in every other address of a run
			s.secrets.Add(values[name].text, "$"+name)
		}
	}
	for _, name := range append(s.profile.uses.namedPorts(), varPort) {
		if err := s.reservePort(s.variables, name); err != nil {
			return err
		}
	}
	if s.profile.uses.endpointsFile {
		values[varEndpoints] = text(s.endpointsFile())
	}
	if s.env.CA != "" {
		ca, err := filepath.Abs(s.env.CA)
		if err != nil {
			return err
		}
		values[varCA] = text(ca)
	}
	if set := s.env.Queues; set != nil {
		values[varSQS], values[varQueue], values[varDLQ], values[varForwarded] = text(set.Endpoint), text(set.Queue), text(set.DLQ), text(set.Forwarded)
	} else if s.plan.UsesQueues {
		return errors.New("the target uses queues, and the run has none")
	}
	values[varSecret] = s.keep(cmp.Or(s.profile.Secret.expand(&inputs{scope: s.variables}), newSecret()))
	if s.plan.Reference {
		if s.env.Executable == "" {
			s.env.Executable, err = os.Executable()
		}
		values[varExecutable], values[varAPIKey] = text(s.env.Executable), s.keep(rand.Text())
	}
	return err
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }

func newSecret() string {
	var key [32]byte
	rand.Read(key[:])
	return "whsec_" + base64.StdEncoding.EncodeToString(key[:])
}

// keep makes a secret into a value that no message will show.
func (s *Sender) keep(secret string) value {
	s.secrets.Add(secret, redact.Hidden)
	return text(secret)
}

// environment is that of the sender and of the profile's commands. Later entries win.
func (s *Sender) environment(in *scope) []string {
	environment := os.Environ()
	var queueEntries []string
	if s.plan.UsesQueues {
		queueEntries = s.env.Queues.Env()
	}
	environment = slices.DeleteFunc(environment, func(entry string) bool {
		// A stray setting would change what is measured, and an account's credentials are not for an emulator.
		return s.plan.Reference && strings.HasPrefix(entry, "HOOKFORGE_") || len(queueEntries) > 0 && strings.HasPrefix(entry, "AWS_")
	})
	environment = append(environment, queueEntries...)
	if s.plan.Reference {
		environment = append(environment, "HOOKFORGE_STORE="+s.store)
	}
	for _, name := range slices.Sorted(maps.Keys(s.profile.Env)) {
		environment = append(environment, name+"="+s.profile.Env[name].expand(&inputs{scope: in}))
	}
	return environment
}

func (s *Sender) reservePort(in *scope, variable string) error {
	reserved, err := port.Reserve()
	if err != nil {
		return fmt.Errorf("find a port for the sender: %w", err)
	}
	s.ports = append(s.ports, reserved)
	in.values[variable] = number(strconv.Itoa(reserved.Number))
	return nil
}
