package queue

import (
	"cmp"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const plainType = "String"

func isBinary(dataType string) bool { return strings.HasPrefix(dataType, "Binary") }

func (o *Outgoing) dataType(name string) string { return cmp.Or(o.Types[name], plainType) }

// size is what SQS counts against MaxBytes.
func (o *Outgoing) size() int {
	size := len(o.Body)
	for name, value := range o.Attributes {
		size += len(name) + len(o.dataType(name)) + len(value)
	}
	return size
}

func (o *Outgoing) sameAttributes(other *Outgoing) bool {
	return maps.Equal(o.Attributes, other.Attributes) && maps.Equal(o.Types, other.Types)
}

func (o *Outgoing) wireAttributes() map[string]types.MessageAttributeValue {
	if len(o.Attributes) == 0 {
		return nil
	}
	values := make(map[string]types.MessageAttributeValue, len(o.Attributes))
	for name, value := range o.Attributes {
		if dataType := o.dataType(name); isBinary(dataType) {
			values[name] = types.MessageAttributeValue{DataType: &dataType, BinaryValue: []byte(value)}
		} else {
			values[name] = types.MessageAttributeValue{DataType: &dataType, StringValue: &value}
		}
	}
	return values
}

func (m *Message) readAttributes(values map[string]types.MessageAttributeValue) {
	if len(values) > 0 {
		m.Attributes = make(map[string]string, len(values))
	}
	for name, value := range values {
		dataType := aws.ToString(value.DataType)
		if isBinary(dataType) {
			m.Attributes[name] = string(value.BinaryValue)
		} else {
			m.Attributes[name] = aws.ToString(value.StringValue)
		}
		if dataType != plainType {
			if m.Types == nil {
				m.Types = map[string]string{}
			}
			m.Types[name] = dataType
		}
	}
}
