package loadgen

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// The limits of payloads.
const (
	DefaultSize Size = 1 << 10
	MinSize     Size = 64 // leaves room for the marker
	MaxSize     Size = 8 << 20
)

// Canary is the number of the event that proves a set-up. It has the first group's payload.
const Canary = history.Canary

// Payload says what events carry. At most one field is set; with none, it is DefaultSize.
type Payload struct {
	Size   *Size    `yaml:"size,omitempty" help:"Generate JSON of exactly this size, such as 1KB."`
	Files  string   `yaml:"files,omitempty" help:"JSON or JSON Lines files to send in turn, such as payloads/*.json."`
	Inline []string `yaml:"inline,omitempty" help:"JSON objects, each written as a string, to send in turn."`
}

// Validate checks all that can be checked without reading files.
func (p Payload) Validate() error {
	switch {
	case p.Size != nil && p.Files != "", p.Inline != nil && (p.Size != nil || p.Files != ""):
		return errors.New("a payload has only one of size, files and inline")
	case p.Size != nil && (*p.Size < MinSize || *p.Size > MaxSize):
		return yamlfile.At("size", fmt.Errorf("a payload's size is from %v, which leaves room for the marker, to %v", MinSize, MaxSize))
	case p.Inline != nil && len(p.Inline) == 0:
		return yamlfile.At("inline", errors.New("inline needs at least one JSON object"))
	}
	_, err := inlineSamples(p.Inline)
	return err
}

// PayloadConfig is what Payloads are made from.
type PayloadConfig struct {
	Run      string // names the run in each marker: letters, digits, - and _
	Dir      string // what files are relative to
	Default  Payload
	Groups   []*Payload // by group; one that is nil or left out has the default
	Layout   *Layout
	Schedule *Schedule // optional; its logs may give sizes
}

// Payloads makes any event's payload from its number alone, so that a
// receiver can check a body that nobody kept. It is safe for concurrent use.
type Payloads struct {
	run      string
	layout   *Layout
	schedule *Schedule
	groups   []source
	filler   []byte
	largest  int
}

// source is a group's samples or, if it has none, the size to generate.
type source struct {
	samples []sample
	size    int
}

const (
	markerStart = `"` + history.MarkerKey + `":"`
	dataStart   = `","data":"`
	dataEnd     = `"}`
	maxDigits   = len("2000000000")
	maxRunName  = int(MinSize) - len("{"+markerStart+"-"+dataStart+dataEnd) - maxDigits

	alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	// A generated payload's data is a slice of one random text, from one of so many starts.
	fillerStarts = 1 << 16
)

// NewPayloads reads the payloads' files.
func NewPayloads(c PayloadConfig) (*Payloads, error) {
	if c.Run == "" || len(c.Run) > maxRunName || strings.Trim(c.Run, alphabet) != "" {
		return nil, fmt.Errorf("the run's name %.40q must be 1 to %d letters, digits, - and _", c.Run, maxRunName)
	}
	p := &Payloads{run: c.Run, layout: c.Layout, schedule: cmp.Or(c.Schedule, &Schedule{})}
	files, generated := sampleFiles{dir: c.Dir, loaded: map[string][]sample{}}, 0
	for group := range c.Layout.GroupEvents(0) {
		payload := &c.Default
		if group < len(c.Groups) {
			payload = cmp.Or(c.Groups[group], payload)
		}
		source, err := newSource(*payload, &files)
		if err != nil {
			return nil, err
		}
		p.groups = append(p.groups, source)
		generated = max(generated, source.size)
		for _, s := range source.samples {
			p.largest = max(p.largest, len(s)+len("{"+markerStart+c.Run+`-"`)+maxDigits)
		}
	}
	for _, log := range p.schedule.replays {
		if generated > 0 && len(log.sizes) > 0 {
			generated = max(generated, int(slices.Max(log.sizes)))
		}
	}
	p.largest = max(p.largest, generated)

	p.filler = make([]byte, fillerStarts+generated)
	random := rand.NewPCG(0, 0)
	for i := range p.filler {
		p.filler[i] = alphabet[random.Uint64()%uint64(len(alphabet))]
	}
	return p, nil
}

func newSource(payload Payload, files *sampleFiles) (s source, err error) {
	switch err = payload.Validate(); {
	case err != nil:
	case payload.Files != "":
		s.samples, err = files.load(payload.Files)
	case payload.Inline != nil:
		s.samples, err = inlineSamples(payload.Inline)
	case payload.Size != nil:
		s.size = int(*payload.Size)
	default:
		s.size = int(DefaultSize)
	}
	return s, err
}

// Largest is a size in bytes that no payload exceeds.
func (p *Payloads) Largest() int { return p.largest }

// Append appends the payload of an event, or of the Canary, to dst. It is a
// JSON object whose first member is the marker.
func (p *Payloads) Append(dst []byte, event int) []byte {
	start := len(dst)
	from := &p.groups[0]
	if event != Canary && len(p.groups) > 1 {
		from = &p.groups[p.layout.Route(event).Group]
	}
	dst = history.AppendMarker(append(dst, "{"+markerStart...), p.run, event)
	if from.samples != nil {
		turn := 0
		if event != Canary {
			turn = p.layout.Rank(event) % len(from.samples)
		}
		return append(append(dst, '"'), from.samples[turn]...)
	}
	dst = append(dst, dataStart...)
	size := cmp.Or(p.schedule.size(event), from.size)
	// An odd step visits every start before it repeats one.
	filler := p.filler[uint(event)*40503%fillerStarts:]
	dst = append(dst, filler[:max(0, size-(len(dst)-start)-len(dataEnd))]...)
	return append(dst, dataEnd...)
}
