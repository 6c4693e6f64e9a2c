// Command hookforge load-tests webhook senders, and is one.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/hookforge/hookforge/internal/redact"
)

const description = `A load-testing and chaos harness for webhook delivery, with a reference sender on SQS.

Start with: hookforge run mixed-faults

Exit codes: 0 pass, 1 fail, 2 bad input or failed set-up, 3 inconclusive.`

// exitCode ends the program with that status and no message.
type exitCode int

const (
	exitFail         exitCode = 1
	exitBadInput     exitCode = 2
	exitInconclusive exitCode = 3
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// commands are listed as a newcomer meets them.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Run      runCommand      `cmd:"" help:"Run scenarios against a sender, and judge it."`
	Probe    probeCommand    `cmd:"" help:"Complete a profile with what its sender is seen to do."`
	Hunt     huntCommand     `cmd:"" help:"Play random scenarios, and shrink those that fail."`
	List     listCommand     `cmd:"" help:"List the built-in scenarios and targets."`
	Show     showCommand     `cmd:"" help:"Print a built-in scenario or target, to copy and edit."`
	Validate validateCommand `cmd:"" help:"Check scenarios and profiles, and say what they would do and need."`
	Schema   schemaCommand   `cmd:"" help:"Print the JSON Schema of scenarios or of target profiles."`
	Report   reportCommand   `cmd:"" help:"Check a run again from its history, and write its reports."`
	Explain  explainCommand  `cmd:"" help:"Tell one event's whole story."`
	Export   exportCommand   `cmd:"" help:"Write a run's times for another tool."`
	Compare  compareCommand  `cmd:"" help:"Compare two runs or suites, and exit 1 on a regression."`
	View     viewCommand     `cmd:"" help:"Browse runs in a browser."`
	Capacity capacityCommand `cmd:"" help:"Find the highest rate that a sender holds."`
	Forecast forecastCommand `cmd:"" help:"Predict hours or days of a scenario in virtual time."`
	Serve    serveCommand    `cmd:"" help:"Run the reference webhook sender."`
	Receiver receiverCommand `cmd:"" help:"Run the fake receiver on its own, for any sender."`
	SQS      sqsCommand      `cmd:"" help:"Run the embedded SQS server on its own."`
}

// version is set by the Makefile. Without it, the module's own is used.
var version string

func programVersion() string {
	built := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(version, built)
}

func main() { os.Exit(execute(os.Args[1:])) }

func execute(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	parser := kong.Must(&commands{},
		kong.Name("hookforge"), kong.Description(description), kong.Vars{"version": "hookforge " + programVersion()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.BindTo(ctx, (*context.Context)(nil)))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if err == nil {
		err = parsed.Run()
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if warn(err) {
		return int(exitBadInput)
	}
	return 0
}

// warn prints an error, if there is one, and reports whether there was.
func warn(err error) bool {
	if err != nil {
		fmt.Fprintln(os.Stderr, "hookforge:", withoutSecrets(err))
	}
	return err != nil
}

// withoutSecrets hides those of the command line and the environment. A file's are hidden by what read it.
func withoutSecrets(err error) error {
	secrets := redact.New()
	secrets.Command(os.Args)
	return secrets.Error(err)
}
