package target

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
)

func TestEachListedLetterIsRecordedOnce(t *testing.T) {
	answers := make(chan string, 4)
	answers <- `{"items": [{"id": "old"}]}`
	answers <- `{"items": [{"id": "old"}, {"id": "a", "age": 1}]}`
	answers <- "down"
	ctx, end := context.WithCancel(t.Context())
	url, _ := external(t, func(w http.ResponseWriter, _ request) {
		select {
		case answer := <-answers:
			fmt.Fprint(w, answer)
		default:
			end()
			fmt.Fprint(w, `{"items": [{"id": "b", "to": 7}, {"id": "a", "age": 2}, {"id": "a"}, {"id": "old"}]}`)
		}
	})
	r := setUp(t, url+publishLine+"dead: {request: GET /failed, each: items, event_id: id, endpoint_id: to}")
	equal(t, r.plan.UsesQueues, false)
	noError(t, r.CheckDead(t.Context()))
	var letters []history.DeadLetter
	noError(t, r.WatchDead(ctx, new(history.Clock), func(record history.Record) { letters = append(letters, *record.DeadLetter) }))
	equal(t, letters, []history.DeadLetter{{EventID: "a"}, {EventID: "b", EndpointID: "7"}, {EventID: "a"}})
}

func TestTheLastReadingOfACommandsLettersMustWork(t *testing.T) {
	url, _ := external(t, nil)
	r := setUp(t, url+publishLine+"dead: {run: [cat, $dir/failed], event_id: .}")
	ended, end := context.WithCancel(t.Context())
	end()
	var ids []string
	watch := func() error {
		return r.WatchDead(ended, new(history.Clock), func(record history.Record) { ids = append(ids, record.DeadLetter.EventID) })
	}
	contains(t, r.CheckDead(t.Context()), "dead (cat $dir/failed): exit status 1")
	contains(t, watch(), "exit status 1")
	noError(t, os.WriteFile(filepath.Join(r.env.Dir, "failed"), []byte("job-1\n{\"hookforge\": \""+r.env.Run+"-canary\"}\njob-2\n"), 0o600))
	noError(t, watch())
	equal(t, ids, []string{"job-1", "job-2"})
	omits(t, r.output, "job-1")
}

func TestTheShapesOfAList(t *testing.T) {
	byRequest, byCommand, within := Dead{Request: "GET /f"}, Dead{Run: Command{"x"}}, Dead{Request: "GET /f", Each: "items"}
	for _, c := range []struct {
		dead         Dead
		answer, want string
	}{
		{byCommand, "[\n\"a\",\n{\"id\":1}]", `[a {"id":1}] <nil>`},
		{byCommand, `{"id":1}`, `[{"id":1}] <nil>`},
		{byCommand, "{\n\"items\": []}", "say with each"},
		{byRequest, `{"items": []}`, "say with each"},
		{within, `{"items": null}`, "[] <nil>"},
		{within, `{"data": []}`, `no list at "items"`},
		{within, `{"items": [1, `, "not JSON"},
	} {
		contains(t, fmt.Sprint(c.dead.items(c.answer)), c.want)
	}
}
