package receiver

import (
	"golang.org/x/net/http/httpguts"

	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Delivery says where a sender's requests keep the event's ID, its payload and their signature.
type Delivery struct {
	IDHeader    string     `yaml:"id_header,omitempty" help:"The header that holds the event's ID."`
	IDPath      string     `yaml:"id_path,omitempty" help:"The JSON path of the event's ID in the body, or in its own item of a batch."`
	PayloadPath string     `yaml:"payload_path,omitempty" help:"The JSON path of the payload; by default, it is the object that holds the marker."`
	Signature   *Signature `yaml:"signature,omitempty" help:"hookforge, standard-webhooks, svix, stripe, github, shopify, slack, or a scheme spelled out."`
}

// HasID reports whether requests carry the event's ID.
func (d Delivery) HasID() bool { return d.IDHeader != "" || d.IDPath != "" }

// Validate refuses a description that no request could meet.
func (d Delivery) Validate() error {
	_, err := d.scheme()
	return err
}

// scheme is nil for requests that are not signed.
func (d Delivery) scheme() (*scheme, error) {
	if d.IDHeader != "" && d.IDPath != "" {
		return nil, problem("id_path", "give id_header or id_path, not both")
	}
	if err := validateHeader("id_header", d.IDHeader); err != nil || d.Signature == nil {
		return nil, err
	}
	scheme, err := d.Signature.compile()
	if err == nil && scheme.signs["$id"] && !d.HasID() {
		return nil, problem("signature", "it signs $id, so id_header or id_path must say where that is")
	}
	return scheme, yamlfile.At("signature", err)
}

func validateHeader(key, name string) error {
	if name != "" && !httpguts.ValidHeaderFieldName(name) {
		return problem(key, "%q is not the name of a header", name)
	}
	return nil
}
