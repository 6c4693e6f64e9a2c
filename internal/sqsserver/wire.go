package sqsserver

import (
	"bytes"
	stdjson "encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hookforge/hookforge/service/queue"
	"github.com/segmentio/encoding/json"
	"github.com/valyala/bytebufferpool"
)

// maxRequest leaves room for a full batch whose every byte is escaped as \u00XX.
const maxRequest = 7 * queue.MaxBytes

var (
	buffers     bytebufferpool.Pool
	contentType = []string{"application/x-amz-json-1.0"}
)

// Operation names the call that a request makes, or is empty outside the JSON protocol.
func Operation(r *http.Request) string {
	name, ok := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.")
	if !ok {
		return ""
	}
	return name
}

// QueueName is the name at the end of a queue's URL or ARN.
func QueueName(address string) string {
	address = strings.TrimSuffix(address, "/")
	return address[strings.LastIndexAny(address, "/:")+1:]
}

// ReadBody reads a request into body, or refuses one that SQS could not accept.
func ReadBody(r *http.Request, body *bytebufferpool.ByteBuffer) *Error {
	if _, err := body.ReadFrom(io.LimitReader(r.Body, maxRequest+1)); err != nil {
		return badJSON("The request could not be read: %v.", err)
	}
	if body.Len() > maxRequest {
		return invalidParameter("A request holds at most %d bytes.", maxRequest)
	}
	if tooDeep(body.Bytes()) {
		return badJSON("The request is not JSON, or is nested more than %d deep.", maxDepth)
	}
	return nil
}

// maxDepth is the standard library's limit.
const maxDepth = 10_000

// tooDeep guards the fast parser, which has no limit and would overflow the stack.
func tooDeep(body []byte) bool {
	return len(body) > maxDepth && bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) > maxDepth && !stdjson.Valid(body)
}

func decode(body []byte, request any) *Error {
	if !utf8.Valid(body) {
		return badJSON("The request is not UTF-8.")
	}
	if err := json.Unmarshal(body, request); err != nil {
		return badJSON("The request is not the JSON that this call takes: %.200v.", err)
	}
	return nil
}

// WriteJSON sends an answer in the JSON protocol.
func WriteJSON(w http.ResponseWriter, status int, answer any) {
	body := buffers.Get()
	defer buffers.Put(body)
	var err error
	if body.B, err = json.Append(body.B, answer, json.TrustRawMessage); err != nil {
		Internal.Write(w)
		return
	}
	w.Header()["Content-Type"] = contentType
	w.Header()["Content-Length"] = []string{strconv.Itoa(body.Len())}
	w.WriteHeader(status)
	_, _ = w.Write(body.B) // a client that has left needs no answer
}

// refuseQueryProtocol answers in XML, which is all that such a client can read.
func refuseQueryProtocol(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = io.WriteString(w, `<ErrorResponse><Error><Type>Sender</Type><Code>`+legacy+`UnsupportedOperation</Code>`+
		`<Message>This server speaks only the SQS JSON protocol (POST with X-Amz-Target). Update the AWS SDK.</Message>`+
		"</Error></ErrorResponse>\n")
}

// isName says whether text can name a queue or a batch entry.
func isName(text string) bool { return spelledWith(text, 80, "-_") }

// spelledWith says whether text is 1 to limit letters, digits and these marks.
func spelledWith(text string, limit int, marks string) bool {
	return text != "" && len(text) <= limit && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(marks, r)
	})
}

// number returns a request's value, or the queue's own if it has none.
func number(name string, value *int, fallback, least, most int) (int, *Error) {
	if value == nil {
		return fallback, nil
	}
	if *value < least || *value > most {
		return 0, invalidParameter("%s must be from %d to %d, not %d.", name, least, most, *value)
	}
	return *value, nil
}
