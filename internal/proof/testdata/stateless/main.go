// This sender is correct, and keeps all its state in the queue, so it repeats an attempt whenever the queue repeats a job.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/hookforge/hookforge/service/queue"
)

var client = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

func main() {
	jobs, err := queue.OpenSQS(context.Background(), os.Args[1], queue.SQSOptions{DummyCredentials: true})
	if err != nil {
		log.Fatal(err)
	}
	lease, err := time.ParseDuration(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	for range 16 {
		go poll(jobs, lease)
	}
	select {}
}

func poll(jobs queue.Queue, lease time.Duration) {
	for {
		messages, err := jobs.Receive(context.Background(), queue.MaxBatch, queue.MaxWait, lease)
		if err != nil {
			log.Fatal(err)
		}
		for _, m := range messages {
			go attempt(jobs, m)
		}
	}
}

func attempt(jobs queue.Queue, m queue.Message) {
	var job struct {
		URL  string
		Data json.RawMessage
	}
	if err := json.Unmarshal([]byte(m.Body), &job); err != nil {
		log.Fatal(err)
	}
	response, err := client.Post(job.URL, "application/json", bytes.NewReader(job.Data))
	if err == nil {
		response.Body.Close()
	}
	if err == nil && response.StatusCode < http.StatusInternalServerError {
		jobs.Delete(context.Background(), []queue.Receipt{m.Receipt})
	} else {
		jobs.ChangeVisibility(context.Background(), []queue.VisibilityChange{{Receipt: m.Receipt, Timeout: time.Second}})
	}
}
