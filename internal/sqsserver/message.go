package sqsserver

import (
	"sync/atomic"
)

type message struct {
	id            string
	body          string
	bodyMD5       string
	attributes    *attributes
	group, trace  string
	firstReceived atomic.Int64 // Unix milliseconds
}

// isText says whether text has only the characters of XML 1.0, which are those that SQS carries.
func isText(text string) bool {
	for _, r := range text {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF {
			return false
		}
	}
	return true
}
