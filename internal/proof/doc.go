// Package proof holds only tests. They run the harness against a small sender
// that shares no code with the reference service: first as it should be, then
// with one bug after another switched on. docs/proof.md lists what they show.
package proof
