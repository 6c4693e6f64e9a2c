package receiver

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookforge/hookforge/internal/history"
)

func (r *rig) rotate(step int, secret string) {
	r.t.Helper()
	if err := r.Rotate(step, 0, func() (string, error) { return secret, nil }); err != nil {
		r.t.Fatal(err)
	}
}

func TestAnOldSecretNamesTheStepThatReplacedIt(t *testing.T) {
	r := startRig(t, nil, "[]")
	w := dial(t, r.URL(0))
	if err := r.Rotate(1, 0, func() (string, error) { return "", io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	w.send(0).want(200)
	r.want(sound(history.Attempt{Status: 200}))
	r.rotate(2, "second")
	r.rotate(3, "third")
	w.send(0).want(200)
	r.want(sound(history.Attempt{Status: 200, Ignores: 2}))
	w.postWith(nil, testPayload(nil, 0)).want(200)
	r.want(sound(history.Attempt{Status: 200, Signature: Wrong}))
}

func TestASecretMayBeUsedBeforeItIsTold(t *testing.T) {
	for earlier := range 2 {
		arrived := make(chan struct{})
		r := startRig(t, func(c *Config) { c.OnRequest = func(Request) { close(arrived) } }, "[]")
		if err := r.SetSecret(0, "first"); err != nil {
			t.Fatal(err)
		}
		for range earlier {
			r.rotate(1, "second")
		}
		w := dial(t, r.URL(0))
		if err := r.Rotate(2, 0, func() (string, error) {
			w.send(0)
			<-arrived
			return testSecret, nil
		}); err != nil {
			t.Fatal(err)
		}
		w.want(200)
		r.want(sound(history.Attempt{Status: 200}))
	}
}

func TestARotationThatEndsDuringVerification(t *testing.T) {
	r := startRig(t, nil, "[]")
	for step := 1; step <= 2; step++ {
		e, rotated := r.endpoint(0), false
		old := e.current().key
		got, replacedBy := e.verify(func(k *key) verdict {
			if !rotated {
				rotated = true
				r.rotate(step, "next")
			} else if k != old && k == e.current().key {
				return verdict{}
			}
			return verdict{flaw: Wrong}
		})
		if got.flaw != "" || replacedBy != 0 {
			t.Errorf("step %d: got %+v and %d", step, got, replacedBy)
		}
	}
}

func TestFormerAndDeletedURLsNameTheirStep(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Groups[0].Query = "a=b" }, "[{status: 503}]")
	urls := []string{r.URL(0), r.Move(1, 0), r.Move(2, 0)}
	try := func(steps ...int) {
		for i, step := range steps {
			dial(t, urls[i]).send(0).want(503)
			r.want(sound(history.Attempt{Status: 503, Ignores: step}))
		}
	}
	try(1, 2, 0)
	r.Delete(3, 0)
	try(1, 2, 3)
}

func TestARequestsForm(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Groups[0].Query = "t=a%2Fb&u=1" }, "[]")
	path, given, _ := strings.Cut(r.URL(0), "?")
	for query, want := range map[string]history.Defect{
		given: "", "x=1&" + given + "&y=2": "",
		"": history.ChangedURL, "t=a/b&u=1": history.ChangedURL, "t=a%252Fb&u=1": history.ChangedURL, given + "2": history.ChangedURL,
	} {
		dial(t, path+"?"+query).send(0).want(200)
		r.want(sound(history.Attempt{Status: 200, Form: want}))
	}
	r = startRig(t, nil, "[]")
	body := testPayload(nil, 0)
	dial(t, r.URL(0)).postWith(body, body, "Content-Type", "").want(200)
	if a := r.want(sound(history.Attempt{Status: 200, Form: history.NoContentType})); a.Shown.Difference != "a Content-Type header was due" {
		t.Errorf("got %+v", a.Shown)
	}
}

func (r *rig) trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.CA())
	return &tls.Config{RootCAs: roots}
}

func TestCertificatesThatShouldBeRefused(t *testing.T) {
	for certificate, want := range map[Certificate]string{Untrusted: "unknown authority", Expired: "expired", WrongName: "cannot validate certificate for 127.0.0.1"} {
		r := startRig(t, func(c *Config) { c.TLS, c.Groups[1].Certificate = &TLS{Auto: true}, certificate }, "[]", "[]")
		good, err := tls.Dial("tcp", hostOf(r.URL(0)), r.trust())
		if err != nil {
			t.Fatal(err)
		}
		good.Close()
		if _, err := tls.Dial("tcp", hostOf(r.URL(1)), r.trust()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", certificate, err)
		}
		careless := dial(t, r.URL(1))
		careless.Conn = tls.Client(careless.Conn, &tls.Config{InsecureSkipVerify: true})
		careless.reader.Reset(careless.Conn)
		careless.send(1).want(200)
		r.want(sound(history.Attempt{Event: 1, Endpoint: 1, Status: 200}))
		if got := r.Stats().Handshakes; !slices.Equal(got, []int{0, 2}) {
			t.Errorf("%s: %v handshakes", certificate, got)
		}
	}
}

func TestUngreeted(t *testing.T) {
	r := startRig(t, func(c *Config) { c.Groups[2].Certificate = Untrusted }, "[{status: 500}]", "[]", "[]")
	dial(t, r.URL(0)).send(history.Canary).want(200)
	dial(t, r.URL(1)).send(1).want(200)
	if got := r.Ungreeted(); !slices.Equal(got, []int{1}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyConnectionsThatWerePassedOverAreLeaks(t *testing.T) {
	t.Parallel()
	r := startRig(t, nil, "[]", "[]")
	for _, event := range []int{0, 2, 1} {
		dial(t, r.URL(event%2)).send(event).want(200)
	}
	first, reused := <-r.attempts, dial(t, r.URL(0))
	reused.send(4).want(200)
	time.Sleep(passedOverAfter)
	dial(t, r.URL(0)).send(6).want(200)
	reused.send(8).want(200)
	r.Close()
	if diff := cmp.Diff([]history.Leak{{Connections: 2, Since: first.Ended}}, r.Stats().Leaks); diff != "" {
		t.Error(diff)
	}
}
