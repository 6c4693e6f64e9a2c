// Package testenv finds the outside programs and servers that tests use.
// A missing one skips the test on a developer's machine and fails it in CI.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Postgres returns the URL of a running PostgreSQL server.
func Postgres(t testing.TB) string {
	t.Helper()
	return variable(t, "TEST_POSTGRES_URL")
}

// Moto returns the URL of a running moto server.
func Moto(t testing.TB) string {
	t.Helper()
	return variable(t, "TEST_MOTO_URL")
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not on PATH")
	}
	return path
}

// Missing ends a test that lacks a dependency.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func variable(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, name+" is not set")
	}
	return value
}
