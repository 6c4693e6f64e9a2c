package target

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// The system's authorities are read once, so the request is made by a second process that trusts the server.
func TestARequestOverTLS(t *testing.T) {
	if address := os.Getenv("TEST_TLS_URL"); address != "" {
		resp, err := newClient().do(httptest.NewRequest(http.MethodGet, address+"/a//b?c", nil))
		noError(t, err)
		equal(t, string(resp.body), "/a//b?c")
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is not read here")
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }))
	defer server.Close()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	noError(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	second := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	second.Env = append(os.Environ(), "TEST_TLS_URL="+server.URL, "SSL_CERT_FILE="+roots)
	if output, err := second.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
