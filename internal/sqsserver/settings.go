package sqsserver

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/service/queue"
)

// SQS's limits, in the seconds that requests use.
const (
	maxVisibility = int(queue.MaxVisibility / time.Second)
	maxDelay      = int(queue.MaxDelay / time.Second)
	maxWait       = int(queue.MaxWait / time.Second)
)

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// settings are a queue's attributes. Times are in seconds.
type settings struct {
	visibility, delay, wait, retention int
	maxBytes                           int
	redrive                            queue.RedrivePolicy
	inert                              map[string]string
}

var defaultSettings = settings{
	visibility: 30, retention: int(queue.DefaultRetention / time.Second), maxBytes: queue.MaxBytes,
	inert: map[string]string{"SqsManagedSseEnabled": "true"},
}

type bounded struct {
	value       *int
	least, most int
}

func (s *settings) numbers() map[string]bounded {
	return map[string]bounded{
		"VisibilityTimeout":             {&s.visibility, 0, maxVisibility},
		"DelaySeconds":                  {&s.delay, 0, maxDelay},
		"ReceiveMessageWaitTimeSeconds": {&s.wait, 0, maxWait},
		"MessageRetentionPeriod":        {&s.retention, 60, int(queue.MaxRetention / time.Second)},
		"MaximumMessageSize":            {&s.maxBytes, 1024, queue.MaxBytes},
	}
}

// fifoAttributes may be sent as false or empty, which asks for nothing. They read as unset.
var fifoAttributes = []string{"FifoQueue", "ContentBasedDeduplication", "DeduplicationScope", "FifoThroughputLimit"}

func (s settings) deadLetters() string { return QueueName(s.redrive.Target) }

// with returns the settings as attributes change them.
func (s settings) with(attributes map[string]string) (settings, *Error) {
	numbers := s.numbers()
	s.inert = maps.Clone(s.inert)
	if attributes["KmsMasterKeyId"] != "" {
		s.inert["SqsManagedSseEnabled"] = "false" // a key takes the place of SQS's own
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		text := attributes[name]
		switch field, isNumber := numbers[name]; {
		case isNumber:
			n, err := strconv.Atoi(text)
			if err != nil || n < field.least || n > field.most {
				return s, invalidSetting("%s must be a whole number from %d to %d, not %.40q.", name, field.least, field.most, text)
			}
			*field.value = n
		case name == "RedrivePolicy" && text == "":
			s.redrive = queue.RedrivePolicy{}
		case name == "RedrivePolicy":
			policy, err := queue.ParseRedrivePolicy(text)
			if err != nil || !strings.HasPrefix(policy.Target, "arn:") || policy.MaxReceives < 1 || policy.MaxReceives > 1000 {
				return s, invalidParameter("A RedrivePolicy is JSON with a deadLetterTargetArn, and a maxReceiveCount from 1 to 1000.")
			}
			s.redrive = policy
		case inert[name] != nil && text == "":
			delete(s.inert, name)
		case inert[name] != nil:
			if !inert[name](text) {
				return s, invalidSetting("%s cannot be %.40q.", name, text)
			}
			s.inert[name] = text
		case slices.Contains(fifoAttributes, name):
			if text != "" && text != "false" {
				return s, unsupported("This server has standard queues only, so %s cannot be %.40q.", name, text)
			}
		default:
			return s, invalidAttribute("No attribute %.80q can be set.", name)
		}
	}
	return s, nil
}

type getAttributesRequest struct {
	addressed
	AttributeNames []string
}

func (s *Server) getQueueAttributes(_ *http.Request, q *namedQueue, request *getAttributesRequest) (any, *Error) {
	current, counts := q.settings.Load(), q.Counts()
	if q.lagging != nil {
		counts = q.lagging.read(q.Counts)
	}
	all := map[string]string{
		"QueueArn":                              "arn:aws:sqs:" + queue.DefaultRegion + ":" + account + ":" + q.name,
		"CreatedTimestamp":                      strconv.FormatInt(q.created.Unix(), 10),
		"ApproximateNumberOfMessages":           strconv.Itoa(counts.Visible),
		"ApproximateNumberOfMessagesNotVisible": strconv.Itoa(counts.InFlight),
		"ApproximateNumberOfMessagesDelayed":    strconv.Itoa(counts.Delayed),
	}
	maps.Copy(all, current.inert)
	for name, field := range current.numbers() {
		all[name] = strconv.Itoa(*field.value)
	}
	if current.redrive.Target != "" {
		all["RedrivePolicy"] = current.redrive.String()
	}
	chosen := map[string]string{}
	for _, name := range request.AttributeNames {
		switch value, ok := all[name]; {
		case ok:
			chosen[name] = value
		case name == "All":
			maps.Copy(chosen, all)
		case name != "RedrivePolicy" && name != "LastModifiedTimestamp" && inert[name] == nil && !slices.Contains(fifoAttributes, name):
			return nil, invalidAttribute("There is no attribute %.80q.", name)
		}
	}
	return struct {
		Attributes map[string]string `json:",omitempty"`
	}{chosen}, nil
}
