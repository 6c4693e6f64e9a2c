package harness

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// Interrupts gives the two stages of ending early, for Options.Stop and for Run's context.
// A first Ctrl-C closes stop. A second, or SIGTERM or SIGHUP, also ends abort.
// Neither ends the process, so that what it started is always cleaned up.
func Interrupts(messages io.Writer) (abort context.Context, stop <-chan struct{}, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed pipe, as in `hookforge run | head`, would otherwise end the process on the spot.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)

	abort, cancel := context.WithCancel(context.Background())
	stopped, halt := context.WithCancel(abort)
	go func() {
		for {
			select {
			case received := <-signals:
				if received != os.Interrupt || stopped.Err() != nil {
					cancel()
					return
				}
				fmt.Fprintln(messages, "\nStopping the load and draining. Press Ctrl-C again to end at once.")
				halt()
			case <-abort.Done():
				return
			}
		}
	}()
	return abort, stopped.Done(), func() {
		signal.Stop(signals)
		halt()
		cancel()
	}
}

// UntilInterrupted is Interrupts for work that has no use for a drain: its context ends at the first stage.
func UntilInterrupted() (ctx context.Context, release func()) {
	abort, stop, releaseSignals := Interrupts(io.Discard)
	ctx, cancel := UntilStopped(abort, stop)
	return ctx, func() {
		cancel()
		releaseSignals()
	}
}

// Interrupted reports whether either stage has been reached.
func Interrupted(ctx context.Context, stop <-chan struct{}) bool {
	select {
	case <-stop:
		return true
	default:
		return ctx.Err() != nil
	}
}

// UntilStopped returns a context that ends at either stage.
func UntilStopped(ctx context.Context, stop <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
