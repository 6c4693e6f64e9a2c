package target

import (
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/link"
	"github.com/hookforge/hookforge/internal/port"
)

// withLinks starts a sender for a run that breaks its links, and returns what is noted of it.
func withLinks(t *testing.T, text string) (r run, notes chan string, err error) {
	r.output, notes = new(lockedBuffer), make(chan string, 10)
	r.Sender, err = Start(t.Context(), plan(t, text, DefaultSettings()), Environment{
		Run: "run", Dir: t.TempDir(), Layout: history.NewLayout([]history.Group{oneEndpoint}), URL: urlOf, Log: r.output,
		BreaksLinks: true, OnRelaunch: func(note string) { notes <- note },
	})
	if err == nil {
		t.Cleanup(func() { r.Close() })
		r.Registration, err = r.Register(t.Context())
	}
	return r, notes, err
}

func dependency(t *testing.T) (address string) {
	urlLine, _ := external(t, nil)
	return strings.TrimSpace(strings.TrimPrefix(urlLine, "url: http://"))
}

func reachable(address string) bool {
	answer, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + address)
	return err == nil && answer.Body.Close() == nil
}

func TestALinkIsOnlyInTheWayOfARunThatBreaksIt(t *testing.T) {
	address := dependency(t)
	t.Setenv("CACHE_URL", "redis://user:hunter2hunter2@"+address+"/3")
	text := started() + `
links: {cache: $CACHE_URL, db: {to: "` + address + `"}}
before: [{run: [echo, "at ${link:cache} ${link_url:cache} ${link_host:db}:${link_port:db}"]}]
`
	contains(t, setUp(t, text).output, "at "+address+" $CACHE_URL "+address)

	r, _, err := withLinks(t, text)
	noError(t, err)
	at := regexp.MustCompile(`at (\S+) (\S+) (\S+)`).FindStringSubmatch(r.output.String())
	cache, db := at[1], at[3]
	contains(t, at[2], "redis://user:", "@"+cache+"/3")
	omits(t, r.output, "hunter2")
	for name, want := range map[string][]bool{"cache": {false, true}, "db": {true, false}, AllLinks: {false, false}} {
		end := r.BreakLink(name, "cut", link.Params{})
		equal(t, []bool{reachable(cache), reachable(db), reachable(address), end() > 0}, append(want, true, true))
	}
	equal(t, []bool{reachable(cache), reachable(db)}, []bool{true, true})
	noError(t, r.Close())
	equal(t, reachable(cache), false)
	contains(t, r.plan.LacksLink("broker"), `"broker"`, "cache, db")
}

func TestALinkThatTheSenderCountsOnIsAlwaysThere(t *testing.T) {
	address := dependency(t)
	reserved, err := port.Reserve()
	noError(t, err)
	defer reserved.Release()
	fixed := (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: reserved.Number}).String()
	r := setUp(t, started()+`
links: {fixed: {to: "`+address+`", listen: "`+fixed+`"}, db: "`+address+`"}
before: [{run: [echo, "at 127.0.0.1:${link_port:db}"]}]
`)
	byPort := regexp.MustCompile(`at (\S+)`).FindStringSubmatch(r.output.String())[1]
	equal(t, []bool{reachable(fixed), reachable(byPort), byPort == address, r.plan.OneAtATime()}, []bool{true, true, false, true})
}

func TestASenderThatExitsAfterALinkFaultIsStartedAgain(t *testing.T) {
	r, notes, err := withLinks(t, started()+"links: {db: '"+dependency(t)+"'}\nenv: {DB: '${link:db}'}")
	noError(t, err)
	first := r.pid(t)
	r.BreakLink("db", "cut", link.Params{})()
	r.send(t, `{"crash": true}`)
	contains(t, <-notes, "started again")
	noError(t, r.AwaitReady(t.Context()))
	omits(t, r.pid(t), first)
	equal(t, len(r.Crashes()), 0)

	r.send(t, `{"crash": true}`) // this process has met no fault
	contains(t, <-r.Crashes(), "exit status 7")
}

func TestALinkThatLeadsNowhereIsNamed(t *testing.T) {
	reserved, err := port.Reserve()
	noError(t, err)
	defer reserved.Release()
	nowhere := (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: reserved.Number}).String()
	_, _, err = withLinks(t, minimal+"command: ['false', '${link:db}']\nlinks: {db: '"+nowhere+"'}")
	contains(t, err, "link db leads nowhere", nowhere)
}

func TestMistakesInLinks(t *testing.T) {
	for text, want := range map[string]string{
		"links: {db: localhost}\nenv: {A: '${link:db}'}":                      "host and port",
		"links: {db: 'odd://user:hunter2@localhost'}\nenv: {A: '${link:db}'}": "host and port",
		"links: {db: 'user:pw@localhost:3306/app'}\nenv: {A: '${link:db}'}":   "host and port",
		"links: {db: {to: 'localhost:5432', listen: 'localhost:5432'}}":       "itself listens there",
		"links: {db: 'localhost:5432'}":                                       "never told of this link",
		"links: {db: 'localhost:5432'}\nenv: {A: '${link:bd}'}":               `did you mean "${link:db}"`,
		"links: {all: 'localhost:5432'}\nenv: {A: '${link:all}'}":             "cannot name a link",
		"links: {db: {to: 'localhost:5432', listen: ':15432'}}":               "links.db.listen",
		"links: {a: 'localhost:1', db: '${link:a}'}\nenv: {A: '${link:db}'}":  "links.db",
		"links: {db: {listen: '127.0.0.1:15432'}}":                            "host and port",
	} {
		_, err := Parse("sender.yaml", []byte(minimal+text))
		contains(t, err, want)
		omits(t, err, "hunter2")
	}
}
