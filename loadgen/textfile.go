package loadgen

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// textReader reads a file as UTF-8, and refuses to read too far into one
// record, so that a missing newline or quote cannot fill the memory.
type textReader struct {
	source  io.Reader
	left    int
	tooLong error
}

func newTextReader(source io.Reader) *textReader {
	return &textReader{source: transform.NewReader(source, unicode.BOMOverride(transform.Nop))}
}

// allow sets how much may be read from here on, and the error for reading more.
func (r *textReader) allow(bytes int, tooLong error) { r.left, r.tooLong = bytes, tooLong }

func (r *textReader) Read(p []byte) (int, error) {
	if r.left < 0 {
		return 0, r.tooLong
	}
	n, err := r.source.Read(p[:min(len(p), r.left+1)])
	r.left -= n
	return n, err
}

// lineFeeds turns CRLF and CR into LF.
type lineFeeds struct {
	source  io.Reader
	afterCR bool
}

func (r *lineFeeds) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !r.afterCR {
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}

// readFile passes a file to read, and puts its path in the error.
func readFile(path string, read func(*textReader) error) error {
	// Opening a pipe would wait for ever, and a device may never end.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(newTextReader(file)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func lineError(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}
