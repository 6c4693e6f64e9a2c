package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"

	"github.com/tidwall/gjson"
	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// call is a request whose templates are parsed.
type call struct {
	method   string
	address  template
	relative bool // to the profile's url
	headers  map[string]template
	body     template
}

func (p *Profile) compile(c Call) *call {
	method, address := c.Request.split()
	compiled := &call{
		method:   method,
		address:  must(parseURL(address)),
		relative: strings.HasPrefix(address, "/"),
		headers:  map[string]template{},
		body:     must(parseJSON(string(c.Body))),
	}
	if c.Body != nil {
		compiled.headers["Content-Type"] = template{{literal: "application/json"}}
	}
	for _, given := range []Headers{p.Headers, c.Headers} {
		for name, value := range given {
			compiled.headers[http.CanonicalHeaderKey(name)] = value.template()
		}
	}
	return compiled
}

// aim fills in the request to the replica at base.
func (c *call) aim(base string, in *inputs, request *vegeta.Target) {
	if !c.relative {
		base = ""
	}
	request.Method, request.URL = c.method, base+c.address.expand(in)
	request.Header = make(http.Header, len(c.headers))
	for name, value := range c.headers {
		// Until a setup step has captured a token, there is no header that needs it.
		if in.hasAll(value) {
			request.Header[name] = []string{value.expand(in)}
		}
	}
	const aroundThePayload = 256
	request.Body = c.body.append(make([]byte, 0, len(in.payload)+aroundThePayload), in)
}

// response is the sender's answer to a request, or what a command printed.
type response struct {
	status int
	header http.Header
	body   []byte
}

func (r response) succeeded() bool { return r.status/100 == 2 }

// ask makes a request that is not a publish. Any answer but a 2xx comes with an error. An interrupt does not wait for it.
func (s *Sender) ask(ctx context.Context, c *call, base string, in *inputs) (response, error) {
	if ctx.Err() != nil {
		return response{}, context.Cause(ctx)
	}
	var target vegeta.Target
	c.aim(base, in, &target)
	request, err := target.Request()
	if err != nil {
		return response{}, err
	}
	var resp response
	done := make(chan error, 1)
	go func() {
		var err error
		if resp, err = s.client.do(request); err == nil && !resp.succeeded() {
			err = s.refusal(resp)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return resp, err
	case <-ctx.Done():
		return response{}, context.Cause(ctx)
	}
}

// refusal describes an answer that is not a 2xx.
func (s *Sender) refusal(resp response) error {
	text := fmt.Sprintf("the sender answered %d %s", resp.status, http.StatusText(resp.status))
	if location := resp.header.Get("Location"); location != "" && resp.status/100 == 3 {
		text += ", a redirect to " + s.quote([]byte(location))
	} else if body := s.quote(resp.body); body != "" {
		text += ": " + body
	}
	return errors.New(text)
}

// quote gives the start of a sender's answer, on one line. It hides before it cuts, so that no half of a secret is left.
func (s *Sender) quote(answer []byte) string {
	text := s.secrets.Answer(string(answer[:min(len(answer), 16*longestQuote)]))
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }), " ")
	if len(text) > longestQuote {
		text = text[:longestQuote] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}

// extract finds one capture's value. Null and empty values count as missing.
func extract(resp response, path string) (value, bool) {
	var v value
	if name, isHeader := strings.CutPrefix(path, "header:"); isHeader {
		v.text = resp.header.Get(strings.TrimSpace(name))
	} else if path == "." {
		v.text = strings.TrimSpace(string(resp.body))
	} else if result := gjson.GetBytes(resp.body, path); result.Type == gjson.String {
		v.text = result.Str
	} else if result.Type != gjson.Null {
		v = value{text: result.Raw, json: result.Raw}
	}
	return v, v.text != ""
}

func (s *Sender) missingCapture(resp response, name, path string) error {
	return fmt.Errorf("capture %s: the answer has nothing at %q: %s", name, path, cmp.Or(s.quote(resp.body), "it is empty"))
}

// prepare makes one of the profile's commands ready to run.
func (s *Sender) prepare(command Command, in *scope) *exec.Cmd {
	return child(s.profile.Dir, s.environment(s.variables), command.expand(&inputs{scope: in}))
}
