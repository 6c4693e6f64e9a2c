// Package queues gives a run its SQS queues, on any back end, with the faults
// that can be put in front of them and the watcher of their dead letters.
package queues

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/service/queue"
)

// Backend says where a run's queues live. The zero value is Embedded.
type Backend struct {
	word     string
	endpoint string
}

// The back ends that have a name. Any other is an endpoint's URL.
var (
	Embedded   = Backend{}
	LocalStack = Backend{word: "localstack"}
	AWS        = Backend{word: "aws"}
)

// ParseBackend reads embedded, localstack, aws or the URL of an emulator.
func ParseBackend(text string) (Backend, error) {
	text = strings.TrimSpace(text)
	for _, named := range []Backend{Embedded, LocalStack, AWS} {
		if strings.EqualFold(text, named.String()) {
			return named, nil
		}
	}
	// No error repeats the text, which may hold a password.
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return Backend{}, errors.New("the SQS back end must be embedded, localstack, aws, or a URL such as http://127.0.0.1:4566")
	case queue.AWSRegion(u.Hostname()) != "":
		return Backend{}, fmt.Errorf("%s is Amazon's, and a URL is only for emulators: choose aws to use Amazon SQS", u.Hostname())
	case strings.Trim(u.Path, "/") != "":
		return Backend{}, fmt.Errorf("the SQS URL has a path, but a run makes its own queues: give only %s://%s", u.Scheme, u.Host)
	}
	return Backend{endpoint: u.Scheme + "://" + u.Host}, nil
}

// String names the back end. A URL has no user, password or query.
func (b Backend) String() string { return cmp.Or(b.word, b.endpoint, "embedded") }

// MarshalText implements encoding.TextMarshaler.
func (b Backend) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText lets a Backend be a command-line flag.
func (b *Backend) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBackend(string(text))
	return err
}

// AllowsFaults says whether requests pass through the run's own listener,
// where faults are injected and requests counted.
func (b Backend) AllowsFaults() bool { return b != AWS }

// CanBe refuses to make any back end but the embedded one behave like another.
func (b Backend) CanBe(like sqsserver.Like) error {
	if like != sqsserver.Plain && b != Embedded {
		return fmt.Errorf("queue.like is %s, which only the embedded queue can be, not --sqs %s: leave out one of the two", like, b)
	}
	return nil
}

// Label names the back end with its behaviour, since runs that differ in either cannot be compared.
func (b Backend) Label(like sqsserver.Like) string {
	if like == sqsserver.Plain {
		return b.String()
	}
	return fmt.Sprintf("%s like %s", b, like)
}

// AllowsInFlightLimit says whether an in-flight limit can be set.
func (b Backend) AllowsInFlightLimit() bool { return b == Embedded }
