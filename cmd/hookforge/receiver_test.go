package main

import (
	"bufio"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReceiverCommand(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shops.yaml")
	if err := os.WriteFile(file, []byte("endpoints: [{name: up}, {name: down, rules: [{attempts: 1, status: 500}]}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = writer, writer
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		command := receiverCommand{
			Scenario: file, Set: []string{"endpoints.down.rules.0.status=503"},
			Listen: "127.0.0.1:0", Control: "127.0.0.1:0", Secret: "s3cret", Signature: "{header: X-Sig}",
		}
		err := command.Run(ctx)
		writer.Close()
		done <- err
	}()
	defer func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
		os.Stdout, os.Stderr = stdout, stderr
	}()

	lines := bufio.NewScanner(reader)
	after := func(text string) string {
		t.Helper()
		lines.Scan()
		_, rest, found := strings.Cut(lines.Text(), text)
		if !found {
			t.Fatalf("%q lacks %q", lines.Text(), text)
		}
		return rest
	}
	host := "" // the URL's
	send := func(method, url, body string, want int) {
		t.Helper()
		request, _ := http.NewRequest(method, url, strings.NewReader(body))
		request.Close, request.Host = true, host
		request.Header.Set("X-Sig", "adbde1ce40c89c14215687d5d762a47df6dfaefcfad61e2e86718ffc8498571b") // of "{}", by openssl dgst
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s: got %d, want %d", url, response.StatusCode, want)
		}
	}
	up, down, control := after("Receiving on "), after("Receiving on "), after("Control API on ")
	send(http.MethodPost, down, "{}", 503)
	after("POST /down  attempt 1  signature valid  2 B {}  -> 503")
	send(http.MethodPut, control+"/up/rules", "[{status: 410}]", 200)
	send(http.MethodPost, up, "\x1b", 410)
	after(`signature WRONG (no signature matches the secret and the signed text)  1 B \x1b  -> 410`)
	host = "rebound.example"
	send(http.MethodGet, control, "", http.StatusMisdirectedRequest)
}
