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
	"slices"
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

type command interface {
	Run(ctx context.Context) error
	Help() string
}

// helpOrder lists the commands as a newcomer meets them.
var helpOrder = []string{"run", "list", "show", "validate", "schema", "report", "explain", "export", "compare", "view",
	"capacity", "forecast", "serve", "receiver", "sqs"}

var commands = make([]kong.Option, len(helpOrder))

func register(name, help string, c command) {
	commands[slices.Index(helpOrder, name)] = kong.DynamicCommand(name, help, "", c)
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

	var root struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	options := slices.DeleteFunc(slices.Clone(commands), func(o kong.Option) bool { return o == nil })
	parser := kong.Must(&root, append(options,
		kong.Name("hookforge"), kong.Description(description), kong.Vars{"version": "hookforge " + programVersion()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.BindTo(ctx, (*context.Context)(nil)))...)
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
