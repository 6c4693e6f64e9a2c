package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

const (
	relayEvery = 40 * time.Millisecond
	// resendAfter is how long overdue a job may be before it is taken to have vanished.
	resendAfter    = time.Second
	jobsPerMessage = 200
)

// job asks for a delivery's next step. It is stale once that attempt has been made.
type job struct {
	key
	Attempts int
}

// relay keeps a job in the queue for each waiting delivery. Retries wait there, to the whole second.
func (s *sender) relay() {
	for range time.Tick(relayEvery) {
		if s.bugs.has(bug.StaysDisconnected) && s.disconnected.Load() {
			return
		}
		for delay, jobs := range s.jobsToSend() {
			for some := range slices.Chunk(jobs, jobsPerMessage) {
				// If this fails, they are sent again like any that vanished.
				s.call("SendMessage", sqsRequest{QueueURL: s.queue, MessageBody: encode(some), DelaySeconds: delay})
			}
		}
	}
}

// jobsToSend groups jobs by their delay in seconds.
func (s *sender) jobsToSend() map[int][]job {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, jobs := time.Now(), map[int][]job{}
	resends := !s.bugs.has(bug.TrustsTheQueue) && !s.sweeperLost.Load()
	for k, at := range s.waiting {
		if at.After(now) || !at.IsZero() && !resends {
			continue
		}
		d := s.deliveries[k]
		wait := max(d.Due.Sub(now), 0)
		delay := int((wait + 2*relayEvery) / time.Second)
		jobs[delay] = append(jobs[delay], job{k, d.Attempts})
		s.waiting[k] = now.Add(wait + resendAfter)
	}
	return jobs
}

func (s *sender) consume() {
	for first := true; ; first = false {
		answer, ok := s.call("ReceiveMessage", sqsRequest{QueueURL: s.queue, MaxNumberOfMessages: 10, WaitTimeSeconds: 2})
		if !ok {
			if first && s.bugs.has(bug.ConnectsOnce) {
				return
			}
			time.Sleep(relayEvery)
		}
		for _, message := range answer.Messages {
			var jobs []job
			orExit(json.Unmarshal([]byte(message.Body), &jobs))
			for _, j := range jobs {
				if d, claimed := s.claim(j); claimed {
					go s.work(d)
				}
			}
			// If this fails, the jobs are stale when they come back.
			go s.call("DeleteMessage", sqsRequest{QueueURL: s.queue, ReceiptHandle: message.ReceiptHandle})
		}
	}
}

func (s *sender) claim(j job) (delivery, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.deliveries[j.key]
	if _, waiting := s.waiting[j.key]; !waiting || d.Attempts != j.Attempts {
		return d, false
	}
	delete(s.waiting, j.key)
	return d, true
}

func (s *sender) sendDeadLetter(k key) {
	for {
		if _, ok := s.call("SendMessage", sqsRequest{QueueURL: s.dlq, MessageBody: encode(k)}); ok || s.bugs.has(bug.DropsDeadLetter) {
			return
		}
		time.Sleep(5 * relayEvery)
	}
}

func (s *sender) call(operation string, request sqsRequest) (answer sqsAnswer, ok bool) {
	status, err := s.sqs.call(operation, request, &answer)
	if err != nil {
		log.Printf("%s: %v", operation, err)
		if status == 0 || status == http.StatusServiceUnavailable {
			s.disconnected.Store(true)
		}
	}
	return answer, err == nil
}

// sqsClient speaks SQS's JSON protocol unsigned, which the embedded queue allows.
type sqsClient struct{ endpoint string }

type sqsRequest struct {
	QueueURL            string `json:"QueueUrl"`
	MessageBody         string `json:",omitzero"`
	DelaySeconds        int    `json:",omitzero"`
	MaxNumberOfMessages int    `json:",omitzero"`
	WaitTimeSeconds     int    `json:",omitzero"`
	ReceiptHandle       string `json:",omitzero"`
}

type sqsAnswer struct {
	Messages []struct{ Body, ReceiptHandle string }
}

var sqsTransport = &http.Transport{MaxIdleConnsPerHost: 16, ResponseHeaderTimeout: 4 * time.Second} // beyond a long poll

func (c sqsClient) call(operation string, request sqsRequest, answer *sqsAnswer) (status int, err error) {
	r, err := http.NewRequest(http.MethodPost, c.endpoint, bytes.NewBufferString(encode(request)))
	orExit(err)
	r.Header.Set("Content-Type", "application/x-amz-json-1.0")
	r.Header.Set("X-Amz-Target", "AmazonSQS."+operation)
	response, err := sqsTransport.RoundTrip(r)
	if err != nil {
		sqsTransport.CloseIdleConnections() // they may be as silent
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	if response.StatusCode != http.StatusOK {
		return response.StatusCode, fmt.Errorf("%s: %s", response.Status, body)
	}
	return response.StatusCode, json.Unmarshal(body, answer)
}

func encode[T any](value T) string {
	text, err := json.Marshal(value)
	orExit(err)
	return string(text)
}
