package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/format"
)

const (
	plainEvery = 5 * time.Second
	eraseLine  = "\r\x1b[K"
)

// Progress shows the runs that are under way: on a terminal as one live line,
// elsewhere as a plain line for each every few seconds. It is safe for concurrent use.
type Progress struct {
	mu     sync.Mutex
	w      io.Writer
	live   bool
	runs   []*runProgress
	shown  string
	closed bool
}

type runProgress struct {
	scenario, stage string
	now             time.Duration
	counts          ledger.Counts
	printed         time.Time
}

// NewProgress writes to w, usually stderr.
func NewProgress(w io.Writer) *Progress {
	return &Progress{w: w, live: format.NewTerminal(w).Interactive}
}

// Update takes a run's state, now after its load began.
func (p *Progress) Update(scenario, stage string, now time.Duration, c ledger.Counts) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	i := slices.IndexFunc(p.runs, func(r *runProgress) bool { return r.scenario == scenario })
	if i < 0 {
		i, p.runs = len(p.runs), append(p.runs, &runProgress{scenario: scenario, printed: time.Now()})
	}
	r := p.runs[i]
	r.stage, r.now, r.counts = stage, now, c
	if !p.live && time.Since(r.printed) >= plainEvery {
		r.printed = time.Now()
		fmt.Fprintln(p.w, r.line())
	}
	p.draw()
}

// Done takes a run off the line.
func (p *Progress) Done(scenario string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs = slices.DeleteFunc(p.runs, func(r *runProgress) bool { return r.scenario == scenario })
	p.draw()
}

// Above lets write print whole lines, to any stream, without garbling the live one. It must not call p.
func (p *Progress) Above(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show("")
	write()
	p.draw()
}

// Close erases the line for good.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs, p.closed = nil, true
	p.draw()
}

func (p *Progress) draw() {
	if !p.live {
		return
	}
	var brief []string
	for _, r := range p.runs {
		brief = append(brief, r.brief())
	}
	line := strings.Join(brief, " · ")
	if len(p.runs) == 1 {
		line = p.runs[0].line()
	}
	// A line that wrapped could not be erased, and the window may have been resized.
	p.show(format.Clip(line, format.NewTerminal(p.w).Columns-1))
}

func (p *Progress) show(line string) {
	if line != p.shown {
		p.shown = line
		fmt.Fprint(p.w, eraseLine+line)
	}
}

func (r *runProgress) line() string {
	c := r.counts
	line := r.scenario + ": " + r.stage
	if sent := c.Accepted + c.Declined + c.Unknown; sent > 0 {
		line += fmt.Sprintf(" %.0fs, %s/%s sent, %s delivered", r.now.Seconds(), format.Count(sent), format.Count(c.Planned), format.Count(c.Delivered)) +
			unlessZero(c.Pending, "pending") + unlessZero(c.Rejected, "rejected") + unlessZero(c.Exhausted, "exhausted") +
			unlessZero(c.Declined+c.Unknown, "not accepted")
	}
	return format.Plain(line)
}

func (r *runProgress) brief() string {
	return format.Plain(fmt.Sprintf("%s %s %.0fs", r.scenario, r.stage, r.now.Seconds()))
}
