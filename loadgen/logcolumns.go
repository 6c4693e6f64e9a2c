package loadgen

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// row is one event of a log.
type row struct {
	line  int
	at    time.Duration // since 1970, or since any moment that the whole log shares
	group string
	size  int // 0 is none
}

// role is what a column is for. Of two columns that could give the time, the later role wins.
type role int

const (
	roleNone role = iota
	roleGroup
	roleSize
	roleDate
	roleTimeAlias
	roleTime
)

type meaning struct {
	role role
	unit time.Duration // of a number in a column of times, if its name says
}

// meanings is keyed by names in lower case, with only their letters and digits.
var meanings = func() map[string]meaning {
	all := map[string]meaning{"date": {role: roleDate}, "group": {role: roleGroup}, "endpointgroup": {role: roleGroup}}
	for _, name := range strings.Fields("size bytes sizebytes sizeinbytes payloadsize payloadbytes") {
		all[name] = meaning{role: roleSize}
	}
	suffixes := map[string]time.Duration{
		"": unstated, "utc": unstated, "s": time.Second, "sec": time.Second, "seconds": time.Second,
		"ms": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
		"us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "ns": time.Nanosecond,
	}
	for _, name := range strings.Fields("time timestamp ts t at datetime createdat sentat eventtime timelocal epoch offset") {
		for suffix, unit := range suffixes {
			all[name+suffix] = meaning{roleTimeAlias, unit}
		}
	}
	all["time"], all["ts"], all["times"] = meaning{role: roleTime}, meaning{role: roleTimeAlias}, meaning{role: roleTimeAlias}
	all["timestamp"] = all["time"]
	all["offset"], all["seconds"] = meaning{roleTimeAlias, time.Second}, meaning{roleTimeAlias, time.Second}
	return all
}()

func meaningOf(name string) meaning {
	return meanings[strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)]
}

const absent = -1

// columns says which of a row's cells matter.
type columns struct {
	time, date, group, size int
	rival                   int // another that could have been the time
	unit                    time.Duration
}

func findColumns(names []string) (columns, error) {
	found := map[role][]int{}
	for i, name := range names {
		role := meaningOf(name).role
		found[role] = append(found[role], i)
	}
	var err error
	only := func(r role, name string) int {
		if len(found[r]) == 0 {
			return absent
		}
		if len(found[r]) > 1 {
			err = fmt.Errorf("both %.40q and %.40q could be the %s: name one %q and the other something else", names[found[r][0]], names[found[r][1]], name, name)
		}
		return found[r][0]
	}
	c := columns{time: absent, rival: absent, date: only(roleDate, "date"), group: only(roleGroup, "group"), size: only(roleSize, "size")}
	for r := roleTime; r >= roleDate; r-- {
		if c.time == absent {
			c.time = only(r, "time")
		} else if len(found[r]) > 0 {
			c.rival = found[r][0]
		}
	}
	if c.time == absent {
		return c, errors.New(`this row has no "time"`)
	}
	if c.date == c.time {
		c.date = absent
	}
	c.unit = meaningOf(names[c.time]).unit
	return c, err
}

func (c columns) read(cells []string, times *timeParser) (r row, err error) {
	cell := func(i int) string {
		if i == absent || i >= len(cells) {
			return ""
		}
		return strings.TrimSpace(cells[i])
	}
	text := cell(c.time)
	if date := cell(c.date); date != "" && isTimeOfDay(text) {
		text = date + " " + text
	}
	// Beside a date, a small number may well be how long the request took.
	rival := cell(c.rival)
	if times.kind == "" && kindOf(text) == offset && strings.ContainsAny(rival, "0123456789") && kindOf(rival) != offset {
		return r, fmt.Errorf(`both %.40q and %.40q could be the time: name one column "time" and the other something else`, rival, text)
	}
	if r.at, err = times.parse(text, c.unit); err != nil {
		return r, fmt.Errorf("the time %.60q %w", text, err)
	}
	if r.group = cell(c.group); r.group == "-" {
		r.group = ""
	}
	r.size, err = parseLoggedSize(cell(c.size))
	return r, err
}

// A size is whole, so 1,024 and 1 024 are thousands, and 512.0 is a number that went through a float.
var (
	groupedSize = regexp.MustCompile(`^[1-9]\d{0,2}(?:[,'’ \x{a0}\x{202f}]\d{3})+(?:\.00?)?$`)
	floatSize   = regexp.MustCompile(`^\d+[.,]00?$`)
)

// parseLoggedSize raises a size that has no room for the marker.
func parseLoggedSize(text string) (int, error) {
	if text == "" || text == "-" {
		return 0, nil
	}
	bytes, err := strconv.ParseUint(text, 10, 31)
	size := Size(bytes)
	if err != nil {
		switch {
		case groupedSize.MatchString(text):
			text, _, _ = strings.Cut(text, ".")
			text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }), "")
		case floatSize.MatchString(text):
			text = text[:strings.IndexAny(text, ".,")]
		}
		if err := size.UnmarshalText([]byte(text)); err != nil {
			return 0, err
		}
	}
	if size > MaxSize {
		return 0, fmt.Errorf("the size %.40s is over the limit of %v", text, MaxSize)
	}
	return int(max(size, MinSize)), nil
}
