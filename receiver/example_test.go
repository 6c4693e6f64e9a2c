package receiver_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/hookforge/hookforge/receiver"
)

// The endpoint fails twice, in two ways. The sender should try a third time, and sign every attempt.
func Example() {
	rules, err := receiver.ParseRules(`
- {attempts: 1, status: 503}
- {attempts: 2, fault: reset}`)
	if err != nil {
		log.Fatal(err)
	}
	endpoint, err := receiver.New(receiver.Options{
		Rules:     rules,
		Secret:    "s3cret",
		Signature: &receiver.Signature{Preset: "github"},
	})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(endpoint)
	defer server.Close()
	defer endpoint.Close()

	go deliver(server.URL, "s3cret", `{"order": 7}`)

	attempts, _ := endpoint.Wait(context.Background(), 3)
	for _, attempt := range attempts {
		fmt.Printf("attempt %d: status %d, fault %q, verified %v\n", attempt.Number, attempt.Status, attempt.Fault, attempt.Verified)
	}
	// Output:
	// attempt 1: status 503, fault "", verified true
	// attempt 2: status 0, fault "reset", verified true
	// attempt 3: status 200, fault "", verified true
}

// deliver stands for the sender under test.
func deliver(url, secret, payload string) {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(payload))
	for range 5 {
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(payload))
		request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return
			}
		}
	}
}
