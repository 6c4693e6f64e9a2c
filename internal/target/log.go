package target

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/hookforge/hookforge/internal/redact"
)

const (
	longestLine  = 64 << 10
	mostHeld     = 16 << 20
	longestQuote = 300
	tailLines    = 10
)

// senderLog writes the sender's output, line by line and without secrets.
// During set-up and a rotation it holds the lines back, since a sender may print a secret
// before the harness has captured it.
type senderLog struct {
	out     io.Writer
	secrets *redact.Secrets

	mu    sync.Mutex
	held  strings.Builder
	holds int
}

func (l *senderLog) write(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held.WriteString(line)
	if l.holds == 0 || l.held.Len() > mostHeld {
		l.flush()
	}
}

// hold keeps lines back until release, which may be called again.
func (l *senderLog) hold() (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds++
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.holds--; l.holds == 0 {
			l.flush()
		}
	})
}

func (l *senderLog) flush() {
	for line := range strings.Lines(l.held.String()) {
		_, _ = io.WriteString(l.out, l.secrets.Hide(line)) // a log that cannot be written must not block the sender
	}
	l.held.Reset()
}

// copy logs all of a reader, and returns its last lines for an error to show.
func (l *senderLog) copy(from io.Reader, prefix string) (tail string) {
	var last []string
	lines := bufio.NewReaderSize(from, longestLine)
	for {
		chunk, err := lines.ReadSlice('\n')
		line := strings.TrimRight(string(chunk), "\r\n")
		if errors.Is(err, bufio.ErrBufferFull) {
			line = l.shorten(line, longestLine/2)
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if len(chunk) > 0 {
			l.write(prefix + line + "\n")
			last = append(last[max(len(last)-tailLines+1, 0):], line)
		}
		if err != nil {
			break
		}
	}
	for _, line := range last {
		tail += "\n    " + l.shorten(line, longestQuote)
	}
	return tail
}

// shorten redacts before it cuts, so that no half of a secret is left.
func (l *senderLog) shorten(line string, limit int) string {
	if line = l.secrets.Hide(line); len(line) > limit {
		return strings.ToValidUTF8(line[:limit], "") + "..."
	}
	return line
}
