package main

import (
	"reflect"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/hookforge/hookforge/service"
)

func serveConfig(t *testing.T, args ...string) service.Config {
	t.Helper()
	var c serveCommand
	if _, err := kong.Must(&c).Parse(args); err != nil {
		t.Fatal(err)
	}
	return c.config()
}

func TestServeDefaultsAreTheServices(t *testing.T) {
	want := service.DefaultConfig()
	want.Log = nil
	if got := serveConfig(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestServeReadsTheEnvironment(t *testing.T) {
	t.Setenv("HOOKFORGE_BACKOFF", "1s, 2m")
	t.Setenv("HOOKFORGE_RATE_LIMIT", "600/m")
	t.Setenv("HOOKFORGE_ALLOW_NETWORK", "10.0.0.0/8, fd00::1")
	got := serveConfig(t)
	if got.Backoff[1] != 2*time.Minute || got.RateLimit != 10 || got.AllowNetwork[1].String() != "fd00::1/128" {
		t.Errorf("got %+v", got)
	}
	if got := serveConfig(t, "--rate-limit", "50").RateLimit; got != 50 {
		t.Errorf("the flag gave %v", got)
	}
}
