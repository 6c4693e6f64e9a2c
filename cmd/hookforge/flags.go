package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// scenarioFlags are shared by the commands that play a scenario.
type scenarioFlags struct {
	Target string            `placeholder:"FILE|NAME" help:"The sender to test: a profile, or a built-in one's name. By default, the reference service."`
	Out    string            `placeholder:"DIR" help:"Where results go. By default, results/<UTC time>."`
	Seed   *uint64           `placeholder:"N" help:"Replaces the scenario's seed."`
	Set    []string          `sep:"none" placeholder:"KEY=VALUE" help:"Changes a scenario: service.replicas=3, load.0.rate=500/s. May be repeated."`
	Scale  scenario.Scale    `placeholder:"FACTOR" help:"Multiplies every rate and burst, and the counts that are expected of them: 0.2."`
	Label  map[string]string `mapsep:"none" placeholder:"K=V" help:"Kept with the results, such as commit=1a2b3c. May be repeated."`
}

// sets has --seed as one more --set, so that the load is planned with it.
func (f scenarioFlags) sets() []string {
	if f.Seed == nil {
		return slices.Clip(f.Set)
	}
	return append(slices.Clone(f.Set), fmt.Sprint("seed=", *f.Seed))
}

// load reads a scenario, and applies --set and then --scale.
func (f scenarioFlags) load(source scenario.Source) (*scenario.Scenario, error) {
	file, err := source.Parse()
	if err != nil {
		return nil, err
	}
	return f.decode(source, file)
}

func (f scenarioFlags) decode(source scenario.Source, file *yamlfile.File, more ...string) (*scenario.Scenario, error) {
	s, err := source.Decode(file, append(f.sets(), more...))
	if err != nil {
		return nil, err
	}
	return s.Scaled(f.Scale)
}

// origin records, among other things, the command that plays one scenario again.
func (f scenarioFlags) origin(command string, source scenario.Source, s *scenario.Scenario, more ...string) harness.Origin {
	words := []string{"hookforge", command, source.String(), "--seed", fmt.Sprint(s.Seed)}
	if f.Target != "" && f.Target != target.Default {
		words = append(words, "--target", f.Target)
	}
	secrets := redact.New(s.Resolved())
	for _, set := range f.Set {
		key, value, _ := strings.Cut(set, "=")
		words = append(words, "--set", key+"="+secrets.Value(key, value))
	}
	if f.Scale != 0 {
		words = append(words, "--scale", fmt.Sprint(f.Scale))
	}
	return harness.Origin{Version: programVersion(), Labels: f.Label, Rerun: commandLine(append(words, more...))}
}

// commandLine quotes words for a shell, in place.
func commandLine(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// outputFolder creates the folder for the named scenarios' results, none of which may have been played there yet.
func (f scenarioFlags) outputFolder(names ...string) (string, error) {
	if f.Out != "" {
		if err := makeRoom(f.Out, names); err != nil {
			return "", err
		}
		return f.Out, makeWritable(f.Out)
	}
	if err := makeWritable("results"); err != nil {
		return "", err
	}
	stamp := filepath.Join("results", time.Now().UTC().Format("2006-01-02T15-04-05Z"))
	for n, dir := 2, stamp; ; n, dir = n+1, fmt.Sprint(stamp, "-", n) {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// makeRoom removes the named runs whose set-up failed, and those skipped beside them. Any other is in the way.
func makeRoom(out string, names []string) error {
	var unplayed []string
	for _, name := range names {
		dir := filepath.Join(out, name)
		if _, err := os.Lstat(dir); err != nil {
			continue
		}
		if !neverPlayed(dir) {
			return fmt.Errorf("%s already exists, and a run never overwrites another: choose another --out", dir)
		}
		unplayed = append(unplayed, dir)
	}
	for _, dir := range unplayed {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return nil
}

// neverPlayed is also true of a search's folder with nothing but such runs in it.
func neverPlayed(dir string) bool {
	if s, err := summary.Read(dir); err == nil {
		return s.Ending == history.SetupFailed || s.Ending == history.Skipped
	}
	inside, _ := os.ReadDir(dir)
	return len(inside) > 0 && !slices.ContainsFunc(inside, func(e fs.DirEntry) bool { return !e.IsDir() || !neverPlayed(filepath.Join(dir, e.Name())) })
}

// makeWritable creates a folder for results, or says before any run why it cannot take them.
func makeWritable(dir string) error {
	const mayWrite = 2 // W_OK
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = syscall.Access(dir, mayWrite)
	}
	if err != nil {
		return fmt.Errorf("results cannot be written to %s (%w): choose another --out", dir, err)
	}
	return nil
}

// sideBySide is how many runs go at once: as many as --parallel asks for, or else the usual number.
func sideBySide(asked, usual int, plan target.Plan) (int, error) {
	switch {
	case asked < 0:
		return 0, errors.New("--parallel must be at least 1")
	case !plan.OneAtATime():
		return cmp.Or(asked, usual), nil
	case asked > 1:
		return 0, fmt.Errorf("--parallel is refused for %s: the runs would share its sender or a link's fixed address, and one's faults would be charged to another", plan.Name)
	}
	return 1, nil
}

// queueFlags are shared by the commands that need a run's queues.
type queueFlags struct {
	SQS             queues.Backend `name:"sqs" default:"embedded" placeholder:"BACKEND" help:"embedded (the default), localstack, the URL of an emulator, or aws."`
	LocalStackImage string         `name:"localstack-image" placeholder:"IMAGE" help:"Another image for --sqs localstack."`
}

func (f queueFlags) open(ctx context.Context) (*queues.Server, error) {
	return queues.Open(ctx, f.SQS, queues.Options{LocalStackImage: f.LocalStackImage, Progress: os.Stderr})
}

// words gives the flags again, for a rerun.
func (f queueFlags) words() []string {
	if f.SQS == queues.Embedded {
		return nil
	}
	return []string{"--sqs", f.SQS.String()}
}
