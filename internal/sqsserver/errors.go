package sqsserver

import (
	"fmt"
	"net/http"
)

// Error is an error as SQS spells it.
type Error struct {
	Status  int
	Type    string // the name in the JSON protocol
	Code    string // the older name, which SDKs still report
	Message string
}

const legacy = "AWS.SimpleQueueService."

// Errors that a fault in front of the server gives too.
var (
	Unavailable = &Error{http.StatusServiceUnavailable, "ServiceUnavailable", "ServiceUnavailable", "The service is unavailable."}
	Throttled   = &Error{http.StatusBadRequest, "RequestThrottled", "RequestThrottled", "The request was throttled."}
	Internal    = &Error{http.StatusInternalServerError, "InternalError", "InternalError", "The entry was not processed."}
)

var (
	badJSON          = refusal("SerializationException", "MalformedInput")
	unsupported      = refusal("UnsupportedOperation", legacy+"UnsupportedOperation")
	missingParameter = refusal("MissingRequiredParameterException", "MissingParameter")
	invalidParameter = refusal("InvalidParameterValueException", "InvalidParameterValue")
	invalidContents  = refusal("InvalidMessageContents", "InvalidMessageContents")
	invalidAttribute = refusal("InvalidAttributeName", "InvalidAttributeName")
	invalidSetting   = refusal("InvalidAttributeValue", "InvalidAttributeValue")
	invalidReceipt   = refusal("ReceiptHandleIsInvalid", "ReceiptHandleIsInvalid")
	noSuchQueue      = refusal("QueueDoesNotExist", legacy+"NonExistentQueue")
	queueExists      = refusal("QueueNameExists", "QueueAlreadyExists")
	overLimit        = refusal("OverLimit", "OverLimit")
	emptyBatch       = refusal("EmptyBatchRequest", legacy+"EmptyBatchRequest")
	tooManyEntries   = refusal("TooManyEntriesInBatchRequest", legacy+"TooManyEntriesInBatchRequest")
	batchTooLong     = refusal("BatchRequestTooLong", legacy+"BatchRequestTooLong")
	invalidEntryID   = refusal("InvalidBatchEntryId", legacy+"InvalidBatchEntryId")
	repeatedEntryID  = refusal("BatchEntryIdsNotDistinct", legacy+"BatchEntryIdsNotDistinct")
)

func refusal(name, code string) func(format string, args ...any) *Error {
	return func(format string, args ...any) *Error {
		return &Error{http.StatusBadRequest, name, code, fmt.Sprintf(format, args...)}
	}
}

// Write sends the error as the answer to a whole request.
func (e *Error) Write(w http.ResponseWriter) {
	blame := ";Receiver"
	if e.senderFault() {
		blame = ";Sender"
	}
	w.Header().Set("X-Amzn-Query-Error", e.Code+blame)
	WriteJSON(w, e.Status, struct {
		Type    string `json:"__type"`
		Message string `json:"message"`
	}{"com.amazonaws.sqs#" + e.Type, e.Message})
}

// FailedEntry is one item of a batch answer's Failed list.
type FailedEntry struct {
	ID          string `json:"Id"`
	Code        string
	Message     string
	SenderFault bool
}

// Entry gives the error as the failure of one entry of a batch.
func (e *Error) Entry(id string) FailedEntry {
	return FailedEntry{id, e.Code, e.Message, e.senderFault()}
}

func (e *Error) senderFault() bool { return e.Status < http.StatusInternalServerError }
