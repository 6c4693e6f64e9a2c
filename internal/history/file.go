package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
	fastjson "github.com/segmentio/encoding/json"
)

// FileName is the history's name in a run folder.
const FileName = "history.jsonl.zst"

// Writer streams records to a file as compressed JSON Lines.
type Writer struct {
	file       *os.File
	compressor *zstd.Encoder
	lines      *json.Encoder
}

// Create starts a history, and refuses to replace one.
func Create(path string) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	compressor, err := zstd.NewWriter(file,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Writer{file: file, compressor: compressor, lines: json.NewEncoder(compressor)}, nil
}

// Write adds one record. It reaches the file by the next Flush.
func (w *Writer) Write(record *Record) error { return w.lines.Encode(record) }

// Flush makes all that was written readable, even if the process then dies.
func (w *Writer) Flush() error { return w.compressor.Flush() }

// Close finishes the file.
func (w *Writer) Close() error { return errors.Join(w.compressor.Close(), w.file.Close()) }

// Read passes each record of a file to add, the header first. A file that was
// cut short is read as far as it goes; it then has no End record.
func Read(path string, add func(Record) error) error {
	number, revision := 0, 0
	err := readLines(path, func(line []byte) error {
		number++
		record, err := parseRecord(line)
		switch {
		case err != nil:
		case (record.Header != nil) != (number == 1):
			err = errors.New("a history has one header, on its first line")
		case record.Header != nil && record.Header.Format != Format:
			err = fmt.Errorf("format %d is not one that this version reads (%d)", record.Header.Format, Format)
		case record.Header != nil:
			revision, err = record.Header.Revision, add(record)
		default:
			if revision == 0 {
				record.Upgrade()
			}
			err = add(record)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		return nil
	})
	if err == nil && number == 0 {
		return fmt.Errorf("%s: the history is empty, or ends before its header does", path)
	}
	return err
}

// parseRecord leaves two cases to the slower standard decoder: a line that could be deep, since it
// alone limits nesting, and one at fault, since it says why. The faster library cannot write a history: it spells durations as text.
func parseRecord(line []byte) (Record, error) {
	if r := (Record{}); len(line) < 10_000 && fastjson.Unmarshal(line, &r) == nil {
		return r, nil
	}
	var r Record
	err := json.Unmarshal(line, &r)
	return r, err
}

// maxLine is far above the largest header that a scenario's limits allow.
const maxLine = 64 << 20

func readLines(path string, each func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decompressor, err := zstd.NewReader(file, zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return err
	}
	defer decompressor.Close()

	lines := bufio.NewScanner(decompressor)
	lines.Buffer(make([]byte, 256<<10), maxLine)
	lines.Split(wholeLines)
	for lines.Scan() {
		if err := each(lines.Bytes()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := lines.Err(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is damaged, or is not a history: %w", path, err)
	}
	return nil
}

// wholeLines drops a last line without a newline, which was cut in the middle.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}
