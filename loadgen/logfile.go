package loadgen

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
)

const (
	// MaxRow is the most bytes in a row of a log.
	MaxRow       = 1 << 20
	maxTitleRows = 20
)

var (
	errLongRow  = errors.New("a row is at most 1 MB: is a quote left open?")
	errNoHeader = errors.New(`found no header with a "time" column: a log is CSV with a header such as time,group,size, or JSON Lines`)
)

// logFile reads a log's lines, and finds from the first few what kind it is.
type logFile struct {
	text  *textReader
	lines *bufio.Reader
	line  int
	times timeParser
	add   func(row) error
}

// readRows passes each row of a CSV or JSON Lines log to add, in the file's order.
func readRows(text *textReader, add func(row) error) error {
	f := &logFile{text: text, lines: bufio.NewReader(&lineFeeds{source: text}), add: add}
	titled := false
	for range maxTitleRows {
		line, err := f.nextLine()
		trimmed := strings.TrimSpace(line)
		switch {
		case err != nil:
			return err
		case line == "":
			return errNoHeader
		case titled && strings.HasPrefix(trimmed, `{"`):
			return lineError(f.line, "JSON Lines start here, but the line before is not JSON: remove it")
		case titled: // only a header can tell a title from a damaged first row
		case trimmed[0] == '{':
			return f.readJSONLines(line)
		case jsonArray.MatchString(trimmed):
			return lineError(f.line, "this is a JSON array, not JSON Lines: convert it with jq -c '.[]'")
		case kindOf(trimmed) != "":
			return f.readTimes(line)
		}
		if header, separator := findHeader(line); header != nil {
			return f.readCSV(header, separator)
		}
		titled = titled || !isComment(trimmed)
	}
	return errNoHeader
}

var jsonArray = regexp.MustCompile(`^\[\s*(?:\{|$)`)

// isComment needs the space, because #DIV/0! and ##### are what a spreadsheet makes of a bad cell.
func isComment(line string) bool { return line == "#" || strings.HasPrefix(line, "# ") }

// nextLine skips empty lines. It returns "" at the end.
func (f *logFile) nextLine() (string, error) {
	for {
		f.text.allow(MaxRow, errLongRow)
		line, err := f.lines.ReadString('\n')
		f.line++
		switch {
		case err != nil && err != io.EOF:
			return "", lineError(f.line, "%w", err)
		case strings.Contains(line, "\x00"):
			return "", lineError(f.line, "this is not text: save the log uncompressed, as UTF-8")
		case strings.TrimSpace(line) != "":
			return line, nil
		case err == io.EOF:
			return "", nil
		}
	}
}

// eachLine passes first, and then the rest of the file, to read. It leaves out comments.
func (f *logFile) eachLine(first string, read func(line string) error) (err error) {
	for line := first; line != "" && err == nil; line, err = f.nextLine() {
		if line = strings.TrimSpace(line); isComment(line) {
			continue
		}
		if err := read(line); err != nil {
			return err
		}
	}
	return err
}

func (f *logFile) addRow(line int, c columns, cells []string) error {
	r, err := c.read(cells, &f.times)
	if err != nil {
		return lineError(line, "%w", err)
	}
	r.line = line
	return f.add(r)
}

// readTimes reads a log that is only times, one a line, and so needs no header.
func (f *logFile) readTimes(first string) error {
	only := columns{time: 0, date: absent, rival: absent, group: absent, size: absent}
	return f.eachLine(first, func(line string) error { return f.addRow(f.line, only, []string{line}) })
}

func (f *logFile) readJSONLines(first string) error {
	var (
		keys, cells, lastKeys []string
		c                     columns
	)
	return f.eachLine(first, func(line string) (err error) {
		if line[0] != '{' || !json.Valid([]byte(line)) {
			return lineError(f.line, "%.60q is not a whole JSON object: JSON Lines has one on each line (jq -c writes them so)", line)
		}
		keys, cells = keys[:0], cells[:0]
		for key, value := range gjson.Parse(line).ForEach {
			cell := value.Raw // a number's own digits, since a float would round nanoseconds
			if value.Type == gjson.String || value.Type == gjson.Null {
				cell = value.Str
			}
			keys, cells = append(keys, key.Str), append(cells, cell)
		}
		if lastKeys == nil || !slices.Equal(keys, lastKeys) {
			if c, err = findColumns(keys); err != nil {
				return lineError(f.line, "%w", err)
			}
			lastKeys = slices.Clone(keys)
		}
		return f.addRow(f.line, c, cells)
	})
}

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord = separator, -1
	rows.TrimLeadingSpace = separator != '\t' // which would swallow empty cells
	return rows
}

// findHeader splits a line that names a column of times. A title such as
// "Date,2024-01-02" is told from a header by its value.
func findHeader(line string) (header []string, separator rune) {
	isTime := func(cell string) bool { return meaningOf(cell).role >= roleDate }
	isValue := func(cell string) bool { return strings.IndexFunc(strings.TrimSpace(cell), unicode.IsDigit) == 0 }
	for _, candidate := range ";\t,|" {
		cells, err := newCSVReader(strings.NewReader(line), candidate).Read()
		if err == nil && len(cells) > len(header) && slices.ContainsFunc(cells, isTime) && !slices.ContainsFunc(cells, isValue) {
			header, separator = cells, candidate
		}
	}
	return header, separator
}

func (f *logFile) readCSV(header []string, separator rune) error {
	c, err := findColumns(header)
	if err != nil {
		return lineError(f.line, "%w", err)
	}
	filled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	rows := newCSVReader(f.lines, separator)
	rows.ReuseRecord = true
	for line := f.line; ; {
		f.text.allow(MaxRow, errLongRow)
		cells, err := rows.Read()
		if malformed, is := errors.AsType[*csv.ParseError](err); is {
			return lineError(f.line+malformed.StartLine, "%w: put the cell in quotes, and double the quotes inside it", malformed.Err)
		} else if err == io.EOF {
			return nil
		} else if err != nil {
			return lineError(line+1, "%w", err)
		}
		line, _ = rows.FieldPos(0)
		line += f.line

		switch {
		case !slices.ContainsFunc(cells, filled), slices.Equal(cells, header): // as in files joined end to end
		case c.time == 0 && isComment(cells[0]):
		case len(cells) > len(header) && slices.ContainsFunc(cells[len(header):], filled):
			return lineError(line, "%d cells, but the header has %d: put quotes around a cell that holds %q", len(cells), len(header), separator)
		default:
			if err := f.addRow(line, c, cells); err != nil {
				return err
			}
		}
	}
}
