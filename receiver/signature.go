package receiver

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/units"
)

// Signature describes how a request is signed: a Preset alone, or the other fields.
type Signature struct {
	Preset string `yaml:"-"`

	Header     string     `yaml:"header,omitempty" required:"true" help:"The header that holds one signature or several."`
	Prefix     string     `yaml:"prefix,omitempty" help:"The text before each signature, such as v1=. A signature ends at a space, comma or semicolon."`
	Value      string     `yaml:"value,omitempty" help:"Instead of prefix: a regular expression whose one group is a signature."`
	Encoding   string     `yaml:"encoding,omitempty" enum:"hex,base64,base64url" help:"hex (the default), base64 or base64url."`
	Algorithm  string     `yaml:"algorithm,omitempty" enum:"sha256,sha1,sha512,ed25519" help:"An HMAC with sha256 (the default), sha1 or sha512; or ed25519, whose secret is the public key."`
	Key        string     `yaml:"key,omitempty" enum:"text,base64,hex" help:"How the secret gives the key: text (the default) as it is; base64 or hex decoded, after any whsec_. For ed25519, base64 is the default."`
	Signed     string     `yaml:"signed,omitempty" help:"The signed text, from $body (the default), $timestamp, $id, ${header:NAME}, $header_names and $header_values."`
	Timestamp  *Timestamp `yaml:"timestamp,omitempty" help:"Where the request says when it was signed."`
	HeaderList string     `yaml:"header_list,omitempty" help:"A regular expression whose one group lists the signed headers, separated by spaces."`
}

// Timestamp says where a request keeps the time of its signing.
type Timestamp struct {
	Header string `yaml:"header,omitempty" help:"Its header; by default, that of the signature."`
	Prefix string `yaml:"prefix,omitempty" help:"The text before it, such as t=."`
	Value  string `yaml:"value,omitempty" help:"Instead of prefix: a regular expression whose one group is the timestamp."`
	Format string `yaml:"format,omitempty" enum:"seconds,milliseconds,rfc3339" help:"seconds (the default), milliseconds or rfc3339."`
}

// preset is a vendor's scheme, and the library whose verdict it gives.
type preset struct {
	Signature
	library library
}

var presets = map[string]preset{
	"hookforge": {
		Signature{
			Header: "X-HookForge-Signature", Prefix: "sha256=",
			Signed: "$timestamp.$body", Timestamp: &Timestamp{Header: "X-HookForge-Timestamp"},
		},
		library{name: "HookForge's verify function", separators: " \t", readTime: timeFormats["seconds"], maxAge: fiveMinutes, maxAhead: fiveMinutes},
	},
	"standard-webhooks": standardWebhooks("webhook", library{name: "the Standard Webhooks library"}),
	"svix": standardWebhooks("svix", library{name: "Svix's library", stop: ",", looksIn: map[string][]string{
		"svix-id":        {"svix-id", "webhook-id"},
		"svix-timestamp": {"svix-timestamp", "webhook-timestamp"},
		"svix-signature": {"svix-signature", "webhook-signature"},
	}}),
	"stripe": {
		Signature{Header: "Stripe-Signature", Prefix: "v1=", Signed: "$timestamp.$body", Timestamp: &Timestamp{Prefix: "t="}},
		library{name: "Stripe's library", separators: ",", stop: "=", readTime: leadingDigits, maxAge: fiveMinutes},
	},
	"github": {Signature{Header: "X-Hub-Signature-256", Prefix: "sha256="}, library{name: "GitHub's library"}},
	"shopify": {
		Signature{Header: "X-Shopify-Hmac-Sha256", Encoding: "base64"},
		library{name: "Shopify's library", looksIn: map[string][]string{"X-Shopify-Hmac-Sha256": {"Shopify-Hmac-Sha256", "X-Shopify-Hmac-Sha256"}}},
	},
	"slack": {
		Signature{
			Header: "X-Slack-Signature", Prefix: "v0=",
			Signed: "v0:$timestamp:$body", Timestamp: &Timestamp{Header: "X-Slack-Request-Timestamp"},
		},
		library{name: "Slack's library", stop: "=", readTime: decimalNumber, maxAge: fiveMinutes},
	},
}

// knownIDHeaders are where the presets' senders put an event's ID.
var knownIDHeaders = []string{"X-HookForge-Event-Id", "Webhook-Id", "Svix-Id", "X-GitHub-Delivery", "X-Shopify-Webhook-Id"}

func standardWebhooks(brand string, l library) preset {
	l.separators, l.needs, l.ed25519Prefix = " ", brand+"-id", "v1a,"
	l.readTime, l.maxAge, l.maxAhead = leadingDigits, fiveMinutes, fiveMinutes
	return preset{Signature{
		Header: brand + "-signature", Prefix: "v1,", Encoding: "base64", Key: "base64",
		Signed: "${header:" + brand + "-id}.$timestamp.$body", Timestamp: &Timestamp{Header: brand + "-timestamp"},
	}, l}
}

// Presets lists the names that a Signature may have.
func Presets() []string { return slices.Sorted(maps.Keys(presets)) }

// UnmarshalText reads the name of a preset.
func (s *Signature) UnmarshalText(text []byte) error {
	*s = Signature{Preset: strings.ToLower(string(text))}
	_, err := s.spelledOut()
	return err
}

// Validate refuses a scheme that could verify nothing.
func (s Signature) Validate() error {
	_, err := s.compile()
	return err
}

func (s Signature) spelledOut() (Signature, error) {
	preset, known := presets[s.Preset]
	switch {
	case s.Preset == "" && s.Header == "":
		return s, errors.New("a signature needs a header, or to be one of " + strings.Join(Presets(), ", "))
	case s.Preset == "":
		return s, nil
	case !known:
		return s, units.Unknown("signature", s.Preset, Presets())
	case s != Signature{Preset: s.Preset}:
		return s, errors.New("a signature is a preset or is spelled out, not both")
	}
	return preset.Signature, nil
}
