package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/testenv"
)

func TestTheDocumentedVerifiers(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/signatures.md")
	if err != nil {
		t.Fatal(err)
	}
	s, r := start(t, testConfig(t)), newReceiver(t, statuses(200))
	created := s.must(201, "POST /v1/endpoints", `{"url":"`+r.URL+`"}`)
	s.must(200, "POST /v1/endpoints/"+created.get("id")+"/rotate-secret", "")
	event := s.must(202, "POST /v1/events", eventFor(created.get("id"), `{"name": "Zoë"}`)).get("id")
	s.wantSettled("DELIVERED 1", event)
	got := r.seen(event)[0]

	// Each prints its verdict on the delivery, and on the same with a space added to the body.
	for language, c := range map[string]struct{ command, file, before, after string }{
		"go": {"go run", "verify.go", "package main\nimport \"os\"\n", `func main() {
			a := os.Args
			fmt.Println(verify(a[1], a[2], a[3], []byte(a[4])), verify(a[1], a[2], a[3], []byte(a[4]+" ")))
		}`},
		"python": {"python3", "verify.py", "import os, sys\n", `print(*(verify(*sys.argv[1:4], os.fsencode(sys.argv[4] + end)) for end in ("", " ")))`},
		"js":     {"node", "verify.mjs", "", `console.log(["", " "].map((end) => verify(...process.argv.slice(2, 5), Buffer.from(process.argv[5] + end))).join(" "))`},
	} {
		t.Run(language, func(t *testing.T) {
			_, snippet, _ := strings.Cut(string(page), "```"+language+"\n")
			snippet, _, _ = strings.Cut(snippet, "```")
			file, words := filepath.Join(t.TempDir(), c.file), strings.Fields(c.command)
			if err := os.WriteFile(file, []byte(c.before+snippet+c.after), 0o600); err != nil {
				t.Fatal(err)
			}
			output, err := exec.Command(testenv.Program(t, words[0]), append(words[1:], file, created.get("secret"),
				got.header.Get("X-HookForge-Timestamp"), got.header.Get("X-HookForge-Signature"), string(got.body))...).CombinedOutput()
			if err != nil || strings.ToLower(string(output)) != "true false\n" {
				t.Errorf("got %q, %v", output, err)
			}
		})
	}
}
