package receiver

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
)

// batchOf fills each %s or %q of a form with the payload of the next event.
func batchOf(form string, events ...int) []byte {
	var payloads []any
	for _, event := range events {
		payloads = append(payloads, testPayload(nil, event))
	}
	return fmt.Appendf(nil, form, payloads...)
}

func (w *wire) post(body []byte) *wire { return w.write(rawRequest(w.t, w.url, body)) }

func TestEachEventOfABatchIsAnAttempt(t *testing.T) {
	for _, c := range []struct{ idPath, form string }{
		{"id", `[{"id":"a","data":%s},{"data":%s,"id":"b"}]`},
		{"0.id", `[{"id":"a","data":%q}, {"id":"b","data":%q}]`},
		{"events.0.meta.id", `{"id":"batch","events":[{"meta":{"id":"a"},"data":%s},{"meta":{"id":"b"},"x":{"y":%s}}]}`},
		{"id", "{\"id\":\"a\",\"data\":%s}\r\n{\"id\":\"b\",\"data\":%s}\n"},
		{"id", `[{"id":"a","hookforge":"other-1","data":%s},{"id":"b","hookforge":{"data":%s}}]`},
	} {
		r := startRig(t, func(config *Config) { config.Delivery.IDHeader, config.Delivery.IDPath = "", c.idPath }, "[]")
		dial(t, r.URL(0)).post(batchOf(c.form, 7, 3)).want(200)
		first := r.want(history.Attempt{Event: 7, Status: 200, ID: "a", Signed: testUnix})
		second := r.want(history.Attempt{Event: 3, Place: 1, Status: 200, ID: "b", Signed: testUnix})
		if first.Arrived != second.Arrived || first.Ended != second.Ended {
			t.Errorf("one request has two times: %+v and %+v", first, second)
		}
		r.wantNoMore()
	}
}

func TestABatchIsAnsweredOnceAndCountsForEachDelivery(t *testing.T) {
	r := startRig(t, nil, "[{above: 1, status: 429}, {attempts: 1, status: 503}, {attempts: 2, status: 502}]")
	w := dial(t, r.URL(0))
	w.post(batchOf("[%s,%s,%s]", 0, 1, 0)).want(503)
	r.want(sound(history.Attempt{Status: 503}))
	r.want(sound(history.Attempt{Event: 1, Place: 1, Status: 503}))
	w.post(batchOf("[%s,%s]", 2, 1)).want(503)
	r.want(sound(history.Attempt{Event: 2, Number: 1, Status: 503}))
	r.want(sound(history.Attempt{Event: 1, Place: 1, Borrowed: true, Number: 2, Status: 503}))
	w.send(1).want(200)
	r.want(sound(history.Attempt{Event: 1, Status: 200}))
	if stats := r.Stats(); stats.Concurrency[0] != 1 || stats.Connections[0] != 1 {
		t.Errorf("%+v", stats)
	}
	r.wantNoMore()
}

func TestFlawsInABatch(t *testing.T) {
	r := startRig(t, nil, "[]")
	w, good := dial(t, r.URL(0)), batchOf("[%s,%s]", 0, 1)
	deep := strings.Repeat("[", 5000) + "%s" + strings.Repeat("]", 5000)
	for body, want := range map[string][2]Flaw{
		string(reencode(t, good)):                    {},
		strings.Replace(string(good), "xx", "xy", 1): {Wrong, ""},
		string(good[:len(good)-1]):                   {Wrong, Wrong},
		string(batchOf("[%s,"+deep+"]", 0, 1)):       {"", Wrong},
	} {
		w.post([]byte(body)).want(200)
		r.want(sound(history.Attempt{Status: 200, Payload: want[0]}))
		r.want(sound(history.Attempt{Event: 1, Place: 1, Status: 200, Payload: want[1]}))
	}
	w.write(bytes.Replace(rawRequest(t, w.url, good), []byte("sha256="), []byte("sha256=00"), 1)).want(200)
	r.want(sound(history.Attempt{Status: 200, Signature: Wrong}))
	r.want(sound(history.Attempt{Event: 1, Place: 1, Status: 200, Signature: Wrong}))
}

func TestABatchThatFollowsARedirect(t *testing.T) {
	r := startRig(t, nil, "[{status: 307}]")
	body := batchOf("[%s,%s]", 4, 5)
	dial(t, dial(t, r.URL(0)).post(body).want(307).Get("Location")).post(body).want(200)
	r.want(sound(history.Attempt{Event: 4, Status: 307, Fault: Redirect}))
	r.want(sound(history.Attempt{Event: 5, Place: 1, Status: 307, Fault: Redirect}))
	r.want(sound(history.Attempt{Event: 4, Status: 200, Followed: true}))
	r.want(sound(history.Attempt{Event: 5, Place: 1, Status: 200, Followed: true}))
}

func TestTooManyEventsAreRefused(t *testing.T) {
	r := startRig(t, nil, "[]")
	var body []byte
	for event := range MaxEvents {
		body = fmt.Appendf(body, `{"hookforge":"%s-%d"}`+"\n", testRun, event)
	}
	dial(t, r.URL(0)).post(body).want(200)
	dial(t, r.URL(0)).post(testPayload(body, MaxEvents)).want(413)
	if len(r.attempts) != MaxEvents || r.Stats().Strays != 1 {
		t.Errorf("%d attempts and %+v", len(r.attempts), r.Stats())
	}
}

func TestAnEventAtTheCanarysURLIsRecorded(t *testing.T) {
	r := startRig(t, nil, "[{status: 500}]")
	w := dial(t, r.CanaryURL())
	w.send(3).want(200)
	r.want(sound(history.Attempt{Event: 3, Endpoint: history.Canary, Status: 200}))
	w.post(batchOf("[%s,%s]", history.Canary, 4)).want(200)
	r.want(sound(history.Attempt{Event: 4, Endpoint: history.Canary, Status: 200}))
	<-r.CanaryArrived()
	if stats := r.Stats(); stats.Strays != 0 || stats.Connections[0] != 0 {
		t.Errorf("%+v", stats)
	}
	r.wantNoMore()
}

func TestABatchOfOneIsReadAsOneOfMany(t *testing.T) {
	const item = `{"id":"e%d","data":%s}`
	for _, c := range []struct{ envelope, separator, idPath, payloadPath string }{
		{`{"events":[%s]}`, ",", "id", ""},
		{`{"id":"batch","events":[%s]}`, ",", "id", ""},
		{`{"id":"batch","events":[%s]}`, ",", "id", "data"},
		{`{"id":"batch","data":[%s]}`, ",", "id", "data"},
		{`{"id":"batch","events":[%s]}`, ",", "events.0.id", "events.0.data"},
		{`{"events":[%s]}`, ",", "id", "events.0.data"},
		{`{"Message":%q}`, "\n", "", ""},
		{`[%s]`, ",", "0.id", "0.data"},
		{"%s\n", "\n", "id", "data"},
		{"%s", "", "id", ""},
	} {
		for _, events := range []int{1, 3} {
			var items []string
			for event := range events {
				items = append(items, fmt.Sprintf(item, event, testPayload(nil, event)))
			}
			r := startRig(t, func(config *Config) { config.Delivery = Delivery{IDPath: c.idPath, PayloadPath: c.payloadPath} }, "[]")
			dial(t, r.URL(0)).post(fmt.Appendf(nil, c.envelope, strings.Join(items, c.separator))).want(200)
			for event := range events {
				if a := <-r.attempts; a.Event != event || a.Payload != "" || c.idPath != "" && a.ID != fmt.Sprint("e", event) {
					t.Errorf("%+v, event %d of %d: got %+v", c, event, events, a)
				}
			}
		}
	}
}

func TestThePayloadIsTheObjectWithTheMarker(t *testing.T) {
	const published = `{"hookforge":"r-0","id":"own"}`
	spell := strings.NewReplacer("P", published, "Q", strconv.Quote(published), "M", `"hookforge":"r-0"`)
	for _, c := range []struct {
		body, payloadPath, id string
		flaw                  Flaw
	}{
		{`P`, "", "own", ""},
		{`{"id":"e","a":{"b":P}}`, "", "e", ""},
		{`{"id":"e","a":Q}`, "", "e", ""},
		{`{"id":"e","records":[{"a":P}]}`, "", "e", ""},
		{`{"id":"e","labels":{M},"a":P}`, "", "e", ""},
		{`{"id":"e","records":[P]}`, "records.0", "e", ""},
		{"{\"id\":\"leftover\"}\n{\"id\":\"e\",\"a\":P}", "a", "e", ""},
		{`{"id":"e","a":{M,"id":"own","added":1}}`, "", "e", Wrong},
		{`{"id":"e","a":P`, "", "e", Wrong},
		{`P x`, "", "own", Wrong},
		{`PP`, "", "own", Wrong},
		{`{"id":"e","a":P,"b":1}`, "b", "e", Wrong},
		{`{"id":"e","a":P}`, "b", "e", Missing},
		{`{"id":"e","a":P}`, "events.0.a", "e", Missing},
		{`[{"id":"e","a":P}]`, "b", "e", Missing},
	} {
		d, text := Delivery{IDPath: "id", PayloadPath: c.payloadPath}, []byte(spell.Replace(c.body))
		found, flaw := (&contents{Delivery: d, run: "r", text: text, id: d.eventID(nil, text)}).find(0, []byte(published))
		if found.id != c.id || flaw != c.flaw {
			t.Errorf("%+v: got %+v and %q", c, found, flaw)
		}
	}
}

func FuzzItems(f *testing.F) {
	f.Add([]byte(`[{"id":1,"d":{"hookforge":"r-1"}},"{\"hookforge\":\"r-2\"}"] {"hookforge":"r-3"}`), true)
	f.Add([]byte(`{"a":{"hookforge":"r-1"}}`+"\n1"), false)
	f.Fuzz(func(t *testing.T, body []byte, several bool) {
		c := contents{Delivery: Delivery{IDPath: "id"}, run: "r", text: body, several: several}
		c.search()
		for event, items := range c.items {
			for _, item := range items {
				if _, valid := fingerprint([]byte(item.payload)); !valid || item.payload[0] != '{' {
					t.Errorf("event %d has the payload %q", event, item.payload)
				}
			}
			if _, flaw := c.find(event, []byte(items[0].payload)); flaw != "" {
				t.Errorf("event %d differs from itself", event)
			}
		}
	})
}
