package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// printed runs a command line in this process.
func printed(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	dir := t.TempDir()
	for name, stream := range map[string]**os.File{"out": &os.Stdout, "err": &os.Stderr} {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		defer func(original *os.File) { *stream = original; file.Close() }(*stream)
		*stream = file
	}
	code = execute(args)
	out, _ := os.ReadFile(filepath.Join(dir, "out"))
	errs, _ := os.ReadFile(filepath.Join(dir, "err"))
	return code, string(out), string(errs)
}

func TestShownFilesValidate(t *testing.T) {
	t.Chdir(t.TempDir())
	_, listed, _ := printed(t, "list")
	for _, name := range []string{"mixed-faults", "black-friday", "hookforge"} {
		code, text, _ := printed(t, "show", name)
		if err := os.WriteFile("my "+name+".yaml", []byte(text), 0o600); err != nil || code != 0 || !strings.Contains(listed, "  "+name+"  ") {
			t.Fatalf("%s: exit %d, %v, listed as\n%s", name, code, err, listed)
		}
	}
	if err := os.WriteFile("a typo.yaml", []byte("load:\n  - {rate: 5/s, for: 10}\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	code, stdout, stderr := printed(t, "validate", ".", "--set", "service.backoff=[1s, 2s]")
	if code != 2 || !strings.HasPrefix(stderr, `a typo.yaml:2:22: load.0.for: "10" is not a duration`) {
		t.Errorf("exit %d: %s", code, stderr)
	}
	for _, want := range []string{
		"my mixed-faults.yaml is a valid scenario", "90,000,000 events", "my hookforge.yaml is a valid target profile",
	} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q after the mistake in\n%s", want, stdout)
		}
	}
	if code, _, stderr := printed(t, "validate", "all", "hookforge", "my hookforge.yaml"); code != 0 {
		t.Errorf("exit %d: %s", code, stderr)
	}
	if code, _, stderr := printed(t, "show", "mixedfault"); code != 2 || !strings.Contains(stderr, `did you mean "mixed-faults"?`) {
		t.Errorf("exit %d: %s", code, stderr)
	}
	if code, stdout, _ := printed(t, "schema", "target"); code != 0 || !strings.Contains(stdout, `"publish"`) {
		t.Errorf("exit %d: %.100s", code, stdout)
	}
}
