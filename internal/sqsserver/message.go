package sqsserver

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"
)

const maxAttributes = 10

type message struct {
	id            uuid.UUID
	bodyMD5       [md5.Size]byte
	body          string
	attributes    attributes
	group, trace  string
	firstReceived atomic.Int64 // Unix milliseconds
}

// attributeValue is a message attribute as the wire has it.
type attributeValue struct {
	DataType    string
	StringValue string `json:",omitempty"`
	BinaryValue []byte `json:",omitempty"`
}

type attribute struct{ name, dataType, value string }

// attributes are sorted by name, as their checksum needs.
type attributes []attribute

func (a attribute) binary() bool { return strings.HasPrefix(a.dataType, "Binary") }

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func readAttributes(values map[string]attributeValue) (attributes, *Error) {
	if len(values) > maxAttributes {
		return nil, invalidParameter("A message has at most %d attributes, not %d.", maxAttributes, len(values))
	}
	list := make(attributes, 0, len(values))
	for name, value := range values {
		a := attribute{name, value.DataType, value.StringValue}
		if a.binary() {
			a.value = string(value.BinaryValue)
		}
		switch kind, _, _ := strings.Cut(a.dataType, "."); {
		case !isAttributeName(name):
			return nil, invalidParameter("%.80q cannot name a message attribute.", name)
		case kind != "String" && kind != "Number" && kind != "Binary":
			return nil, invalidParameter("The DataType of the attribute %s must be String, Number or Binary.", name)
		case a.value == "", !a.binary() && !isText(a.value), kind == "Number" && !decimal.MatchString(a.value):
			return nil, invalidParameter("The attribute %s must have a value of the type %s.", name, kind)
		}
		list = append(list, a)
	}
	slices.SortFunc(list, func(a, b attribute) int { return strings.Compare(a.name, b.name) })
	return list, nil
}

func isAttributeName(name string) bool {
	prefix, _, dotted := strings.Cut(name, ".")
	reserved := dotted && (strings.EqualFold(prefix, "aws") || strings.EqualFold(prefix, "amazon"))
	return spelledWith(name, 256, "-_.") && !reserved &&
		prefix != "" && !strings.HasSuffix(name, ".") && !strings.Contains(name, "..")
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

// checksum is the digest that SDKs verify, or empty without attributes.
func (list attributes) checksum() string {
	if len(list) == 0 {
		return ""
	}
	field := func(data []byte, text string) []byte {
		return append(binary.BigEndian.AppendUint32(data, uint32(len(text))), text...)
	}
	data := make([]byte, 0, 256)
	for _, a := range list {
		transport := byte(1)
		if a.binary() {
			transport = 2
		}
		data = field(append(field(field(data, a.name), a.dataType), transport), a.value)
	}
	sum := md5.Sum(data)
	return hex.EncodeToString(sum[:])
}

// matching keeps the attributes that a receive asks for: by name, as "prefix.*", or as "All".
func (list attributes) matching(patterns []string) attributes {
	if slices.ContainsFunc(patterns, func(p string) bool { return p == "All" || p == ".*" || p == "*" }) {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), func(a attribute) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, ".*")
			return pattern == a.name || wild && strings.HasPrefix(a.name, prefix)
		})
	})
}

func (list attributes) values() map[string]attributeValue {
	if len(list) == 0 {
		return nil
	}
	values := make(map[string]attributeValue, len(list))
	for _, a := range list {
		if a.binary() {
			values[a.name] = attributeValue{DataType: a.dataType, BinaryValue: []byte(a.value)}
		} else {
			values[a.name] = attributeValue{DataType: a.dataType, StringValue: a.value}
		}
	}
	return values
}
