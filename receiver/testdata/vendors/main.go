// This does what verify.js does, for the Go function in docs/signatures.md, which the test puts beside it.
package main

import (
	"encoding/json"
	"log"
	"os"
)

func main() {
	var requests []struct {
		Headers map[string]string
		Body    string
	}
	if err := json.NewDecoder(os.Stdin).Decode(&requests); err != nil {
		log.Fatal(err)
	}
	var verdicts []bool
	for _, r := range requests {
		verdicts = append(verdicts, verify(os.Args[1], r.Headers["x-hookforge-timestamp"], r.Headers["x-hookforge-signature"], []byte(r.Body)))
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}
