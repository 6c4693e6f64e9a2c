// Command hookforge load-tests webhook senders, and is one.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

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

var commands []kong.Option

func register(name, help string, c command) {
	commands = append(commands, kong.DynamicCommand(name, help, "", c))
}

func main() { os.Exit(execute(os.Args[1:])) }

func execute(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var root struct{}
	parser := kong.Must(&root, append(commands, kong.Name("hookforge"), kong.BindTo(ctx, (*context.Context)(nil)))...)
	parsed, err := parser.Parse(args)
	if err == nil {
		err = parsed.Run()
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "hookforge:", err)
		return int(exitBadInput)
	}
	return 0
}
