package target

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/receiver"
)

func TestChangesReachTheFileThePublishesAndNotTheLog(t *testing.T) {
	url, seen := external(t, nil)
	r := setUp(t, url+`
publish: {request: POST /events, body: {to: $url, key: $secret, data: $payload}}
delivery: {signature: github}
changes:
  rotate: [{run: [sh, -c, 'echo made-anew-$$$$'], capture: {secret: .}}]
  move: [{run: ['true']}]
  delete: [{run: [cp, $endpoints, $dir/left]}]
`, history.Group{Count: 2, Weight: 1})
	at, err := receiver.Start(receiver.Config{Run: "r", Layout: r.env.Layout, Groups: make([]receiver.Group, 1), Delivery: r.plan.Delivery})
	noError(t, err)
	defer at.Close()
	before := at.URL(0)
	noError(t, r.Change(t.Context(), Rotate, 1, []int{0}, at))
	noError(t, r.Change(t.Context(), Move, 2, []int{0}, at))
	noError(t, r.Change(t.Context(), Delete, 3, []int{1}, at))

	r.send(t, "{}")
	published := seen()[0]
	equal(t, []any{published.field("to"), at.URL(0) == before}, []any{at.URL(0), false})
	contains(t, published.field("key"), "made-anew-")
	equal(t, r.output.String(), "[redacted]\n")
	left, _ := os.ReadFile(filepath.Join(r.env.Dir, "left"))
	contains(t, string(left), at.URL(0), published.field("key"))
	omits(t, string(left), urlOf(1))
}

func TestARotationThatKeepsTheSecretFails(t *testing.T) {
	url, _ := external(t, nil)
	r := setUp(t, url+publishLine+`delivery: {signature: github}
setup: [{run: [echo, always-the-same], capture: {secret: .}}]
changes: {rotate: [{run: [echo, always-the-same], capture: {secret: .}}]}
`, history.Group{Count: 1, Weight: 1})
	at, err := receiver.Start(receiver.Config{Run: "r", Layout: r.env.Layout, Groups: make([]receiver.Group, 1), Delivery: r.plan.Delivery})
	noError(t, err)
	defer at.Close()
	contains(t, r.Change(t.Context(), Rotate, 1, []int{0}, at), "the same secret as before")
}
