package loadgen

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// unstated is the unit of a number whose column's name gives none.
const unstated time.Duration = 0

// timeKind is what a time is measured from. Times of two kinds cannot be compared.
type timeKind string

const (
	offset  timeKind = "an offset"
	instant timeKind = "a date with a time zone, or Unix time"
	local   timeKind = "a date without a time zone"
)

// timeParser reads the times of one log. Its errors go on from "the time X".
type timeParser struct {
	kind         timeKind
	decimalComma bool       // an earlier number had one
	layout       dateLayout // the last that fitted, which the next row most likely shares
}

var errNotATime = errors.New("is not in a known form: use 2024-01-31T09:30:00Z, Unix time, or seconds since the start")

func (p *timeParser) parse(text string, unit time.Duration) (at time.Duration, err error) {
	var kind timeKind
	switch {
	case text == "":
		err = errors.New("is empty: give the row a time or remove it")
	case len(text) > 100:
		err = errNotATime
	case isTimeOfDay(text):
		err = errors.New(`has no date, so midnight would be misread: add one, or a "date" column`)
	case strings.Contains(text, ":"):
		at, kind, err = p.parseDate(text)
	default:
		at, kind, err = p.parseNumber(text, unit)
		// 2000 to 2100, as spreadsheets count. A log of offsets starts lower.
		if p.kind == "" && unit == unstated && kind == offset && at >= 36526*time.Second && at < 73051*time.Second {
			err = errors.New(`could be seconds or a spreadsheet's count of days: name the column "offset", or format it as a date and time`)
		}
	}
	if p.kind = cmp.Or(p.kind, kind); err == nil && kind != p.kind {
		err = fmt.Errorf("is %s, but the first row's is %s: write them all one way", kind, p.kind)
	}
	return at, err
}

// kindOf is "" for what is not a time.
func kindOf(text string) timeKind {
	var p timeParser
	if _, err := p.parse(text, unstated); err != nil {
		return ""
	}
	return p.kind
}

func isTimeOfDay(text string) bool {
	colon := strings.IndexByte(text, ':')
	return (colon == 1 || colon == 2) && isDigits(text[:colon])
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return true
}

// A number is Unix time if it falls in 2000 to 2100, which it can in only one unit.
const (
	firstUnixTime = 946684800 * time.Second
	lastUnixTime  = 4102444800 * time.Second
	longestOffset = 10_000_000 * time.Second // below 20240131, which is a date
)

var (
	scientific = regexp.MustCompile(`^(\d(?:[.,]\d+)?)[eE][-+]?\d{1,2}$`)
	separated  = regexp.MustCompile(`^\d{1,3}(?:[,.'\pZ]\d{3})+(?:[.,]\d+)?$`)
	dateOnly   = regexp.MustCompile(`^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}$`)
)

func (p *timeParser) parseNumber(text string, unit time.Duration) (time.Duration, timeKind, error) {
	if strings.ContainsAny(text, "eE") && scientific.MatchString(text) {
		value, _ := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		if value >= 1e7 && strings.IndexAny(text, "eE") <= 10 {
			return 0, "", errors.New("was rounded, as a spreadsheet does to long numbers: export the column with all its digits")
		}
		text = strconv.FormatFloat(value, 'f', -1, 64)
	}
	whole, fraction, comma := strings.Cut(text, ",")
	if !comma {
		whole, fraction, _ = strings.Cut(text, ".")
	}
	if !isDigits(whole) || !isDigits(fraction) || whole+fraction == "" {
		return parseOffset(text)
	}
	if comma != p.decimalComma && len(fraction) == 3 && len(whole) <= 3 && strings.Trim(whole, "0") != "" {
		return 0, "", fmt.Errorf("is ambiguous: write %s or %s", strings.NewReplacer(",", ".", ".", ",").Replace(text), whole+fraction)
	}
	p.decimalComma = p.decimalComma || comma
	count, err := strconv.ParseInt("0"+whole, 10, 64)
	if err != nil {
		return 0, "", errNotATime
	}
	// Whole and fraction are kept apart, since one float cannot hold Unix nanoseconds.
	billionths, _ := strconv.Atoi((fraction + "000000000")[:9])
	in := func(unit time.Duration) time.Duration {
		return time.Duration(count)*unit + time.Duration(billionths)*unit/time.Second
	}
	for guess := time.Second; guess > 0; guess /= 1000 {
		if (unit == unstated || unit == guess) && count >= int64(firstUnixTime/guess) && count < int64(lastUnixTime/guess) {
			return in(guess), instant, nil
		}
	}
	if unit = cmp.Or(unit, time.Second); count < int64(longestOffset/unit) {
		return in(unit), offset, nil
	}
	return 0, "", errors.New("is too large for an offset, and is no Unix time from 2000 to 2100: check its unit")
}

// parseOffset reads a time with a unit, such as 250ms.
func parseOffset(text string) (time.Duration, timeKind, error) {
	var length Duration
	switch {
	case dateOnly.MatchString(text):
		return 0, "", errors.New(`has no time of day: add one, or a "time" column`)
	case separated.MatchString(text):
		return 0, "", errors.New("has separators between its thousands: remove them")
	case len(text) > 1 && text[0] == '-':
		return 0, "", errors.New("is negative: count from the start of the log")
	case length.UnmarshalText([]byte(text)) != nil:
		return 0, "", errNotATime
	}
	return time.Duration(length), offset, nil
}

type dateLayout struct {
	text      string
	kind      timeKind
	eitherWay bool // day and month can be told apart only by their values
}

var dateLayouts = func() (all []dateLayout) {
	zones := []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " -0700 MST"}
	plain := []string{
		"2006-01-02T", "2006-1-2 ", "2006/1/2 ", "2006.1.2 ", "2/Jan/2006:", "2.1.2006 ",
		"2 Jan 2006 ", "2-Jan-2006 ", "2 January 2006 ", "Mon, 2 Jan 2006 ",
		"Jan 2, 2006 ", "Jan 2, 2006 @ ", "Jan 2 2006 ", "January 2, 2006 ",
	}
	eitherWay := []string{"2/1/2006 ", "1/2/2006 ", "2-1-2006 ", "1-2-2006 "}
	for _, date := range slices.Concat(plain, eitherWay) {
		for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
			for _, zone := range zones {
				layout := dateLayout{date + clock + zone, instant, slices.Contains(eitherWay, date)}
				if zone == "" {
					layout.kind = local
				}
				all = append(all, layout)
			}
		}
	}
	return all
}()

var (
	namedZone = regexp.MustCompile(`\d(?: [AP]M)? [A-Z]{3,5}$`)
	shortYear = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2} `)
)

func (p *timeParser) parseDate(text string) (time.Duration, timeKind, error) {
	text = strings.ToUpper(strings.Trim(text, "[]"))
	at, err := time.ParseInLocation(p.layout.text, text, time.UTC)
	if err != nil || p.layout.text == "" {
		text = strings.Join(strings.Fields(text), " ")
		if at, p.layout, err = findLayout(text); err != nil {
			return 0, "", err
		}
	}
	switch {
	case p.layout.eitherWay && at.Day() <= 12 && at.Day() != int(at.Month()):
		return 0, "", errors.New("could have the day or the month first: write dates as 2024-01-31")
	case at.Unix() < 0 || at.Year() > 2100:
		return 0, "", errors.New("is not from 1970 to 2100")
	}
	return time.Duration(at.UnixNano()), p.layout.kind, nil
}

func findLayout(text string) (time.Time, dateLayout, error) {
	for _, layout := range dateLayouts {
		if at, err := time.ParseInLocation(layout.text, text, time.UTC); err == nil {
			return at, layout, nil
		}
	}
	err := errNotATime
	switch {
	case shortYear.MatchString(text):
		err = errors.New("could have the day, the month or the year first: write dates as 2024-01-31")
	case namedZone.MatchString(text) && !strings.HasSuffix(text, "UTC") && !strings.HasSuffix(text, "GMT"):
		err = errors.New("names its time zone, and such names are not unique: write an offset such as +01:00")
	}
	return time.Time{}, dateLayout{}, err
}
