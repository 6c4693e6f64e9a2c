package sqsserver

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"
)

const maxAttributes = 10

// attributes are a message's, checked and ready for the wire. They never
// change, so messages that were sent with the same ones share them.
type attributes struct {
	json     json.RawMessage
	checksum string
	size     int
}

var noAttributes = &attributes{}

type attributeValue struct {
	DataType    string
	StringValue string `json:",omitempty"`
	BinaryValue []byte `json:",omitempty"`
}

func (a attributeValue) binary() bool { return strings.HasPrefix(a.DataType, "Binary") }

// lastAttributes spares a queue the work of reading the same attributes again and again.
type lastAttributes struct {
	sent []byte
	read *attributes
}

func (q *namedQueue) readAttributes(sent json.RawMessage) (*attributes, *Error) {
	if len(sent) == 0 {
		return noAttributes, nil
	}
	if last := q.last.Load(); last != nil && bytes.Equal(last.sent, sent) {
		return last.read, nil
	}
	var values map[string]attributeValue
	if refusal := decode(sent, &values); refusal != nil {
		return nil, refusal
	}
	if refusal := checkAttributes(values); refusal != nil {
		return nil, refusal
	}
	read := newAttributes(values)
	q.last.Store(&lastAttributes{sent, read})
	return read, nil
}

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func checkAttributes(values map[string]attributeValue) *Error {
	if len(values) > maxAttributes {
		return invalidParameter("A message has at most %d attributes, not %d.", maxAttributes, len(values))
	}
	for name, a := range values {
		switch kind, _, _ := strings.Cut(a.DataType, "."); {
		case !isAttributeName(name):
			return invalidParameter("%.80q cannot name a message attribute.", name)
		case kind != "String" && kind != "Number" && kind != "Binary":
			return invalidParameter("The DataType of the attribute %s must be String, Number or Binary.", name)
		case a.binary() != (len(a.BinaryValue) > 0), a.binary() != (a.StringValue == ""),
			!isText(a.StringValue), kind == "Number" && !decimal.MatchString(a.StringValue):
			return invalidParameter("The attribute %s must have one value, of the type %s.", name, kind)
		}
	}
	return nil
}

func isAttributeName(name string) bool {
	prefix, _, dotted := strings.Cut(name, ".")
	reserved := dotted && (strings.EqualFold(prefix, "aws") || strings.EqualFold(prefix, "amazon"))
	return spelledWith(name, 256, "-_.") && !reserved &&
		prefix != "" && !strings.HasSuffix(name, ".") && !strings.Contains(name, "..")
}

// newAttributes works out the checksum that SDKs verify: by name, each field after its length.
func newAttributes(values map[string]attributeValue) *attributes {
	if len(values) == 0 {
		return noAttributes
	}
	var read attributes
	var data []byte
	field := func(text string) {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(text))), text...)
		read.size += len(text)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		a := values[name]
		field(name)
		field(a.DataType)
		if a.binary() {
			data = append(data, 2)
			field(string(a.BinaryValue))
		} else {
			data = append(data, 1)
			field(a.StringValue)
		}
	}
	sum := md5.Sum(data)
	read.checksum = hex.EncodeToString(sum[:])
	read.json, _ = json.Marshal(values) // strings and bytes always encode
	return &read
}

// matching keeps the attributes that a receive asks for: by name, as "prefix.*", or as "All".
func (a *attributes) matching(patterns []string) *attributes {
	if a == noAttributes || len(patterns) == 0 {
		return noAttributes
	}
	if slices.ContainsFunc(patterns, func(p string) bool { return p == "All" || p == ".*" || p == "*" }) {
		return a
	}
	var values map[string]attributeValue
	_ = json.Unmarshal(a.json, &values) // newAttributes wrote it
	maps.DeleteFunc(values, func(name string, _ attributeValue) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, ".*")
			return pattern == name || wild && strings.HasPrefix(name, prefix)
		})
	})
	return newAttributes(values)
}
