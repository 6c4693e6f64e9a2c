package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const senderSecret = "a-secret-for-measuring"

// senderCommand is the least that a sender can be: it signs each payload and
// passes it on once. It can be told to take a known time, which the harness must then report.
type senderCommand struct {
	Delay    time.Duration `help:"Hold each event this long."`
	StallAt  int64         `help:"Freeze when this many events have come."`
	StallFor time.Duration
	Reencode bool `help:"Decode each payload and encode it again, as many senders do."`

	endpoints sync.Map
	events    atomic.Int64
	frozen    sync.RWMutex
	client    fasthttp.Client
}

func (s *senderCommand) Run() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	s.client.MaxConnsPerHost = 1 << 14
	return fasthttp.Serve(listener, s.handle)
}

func (s *senderCommand) handle(c *fasthttp.RequestCtx) {
	arrived, topic := time.Now(), string(c.Path())
	if c.IsPut() {
		s.endpoints.Store(topic, string(c.Request.Header.Peek("X-Url")))
		return
	}
	url, known := s.endpoints.Load(topic)
	if !known {
		c.SetStatusCode(fasthttp.StatusNotFound)
		return
	}
	number := s.events.Add(1)
	if number == s.StallAt {
		s.frozen.Lock()
		time.AfterFunc(s.StallFor, s.frozen.Unlock)
	}
	s.frozen.RLock()
	defer s.frozen.RUnlock()

	request := fasthttp.AcquireRequest()
	request.SetRequestURI(url.(string))
	request.Header.SetMethod(fasthttp.MethodPost)
	request.SetBody(c.PostBody())
	if s.Reencode {
		request.SetBody(reencode(c.PostBody()))
	}
	mac := hmac.New(sha256.New, []byte(senderSecret))
	mac.Write(request.Body())
	request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	request.Header.Set("X-Event-Id", strconv.FormatInt(number, 10))

	c.SetStatusCode(fasthttp.StatusAccepted)
	if s.Delay == 0 {
		s.deliver(request) // before the answer, so that a burst is held back rather than buffered
	} else {
		time.AfterFunc(s.Delay-time.Since(arrived), func() { s.deliver(request) })
	}
}

func (s *senderCommand) deliver(request *fasthttp.Request) {
	_ = s.client.Do(request, nil) // a failure shows as loss, and the figure is then refused
	fasthttp.ReleaseRequest(request)
}

// reencode sorts the keys and changes the spacing and escaping. An error shows as a changed payload.
func reencode(payload []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	encoded, _ := json.Marshal(value)
	return encoded
}

func senderProfile(address string) string {
	return `url: http://` + address + `
secret: ` + senderSecret + `
endpoint: [{request: PUT /$topic, headers: {X-Url: $url}}]
publish: {request: POST /$topic}
delivery: {id_header: X-Event-Id, signature: github}
promises: {max_attempts: 1, timeout: 10s, retry_within: 1s}
`
}
