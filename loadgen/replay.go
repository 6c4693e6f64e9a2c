package loadgen

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// The limits of replayed logs.
const (
	// MaxReplayed is the most rows in all of a load's logs.
	MaxReplayed = 50_000_000
	// MaxRouted is the most events up to the last row that names a group. The history lists each one's group.
	MaxRouted = 10_000_000
	// ReorderWindow is how many later rows may precede a row in its log.
	ReorderWindow = 100_000
	// MaxLogGroups is the most groups that one log names.
	MaxLogGroups = 10_000
)

// replay is what is kept of a log, which is read once: a few bytes an event.
// So a run waits on no file, and a log that is still growing cannot change it.
type replay struct {
	count  int
	length time.Duration
	peak   Rate

	path       string
	phase      int
	firstEvent int

	gaps   []byte   // from each event to the next, as varints
	sizes  []uint32 // up to the last event that has one; 0 is none
	groups []uint16 // likewise; from 1, into names
	names  []groupName
}

type groupName struct {
	name string
	line int // where it is first seen
}

// addReplay reads the log of the schedule's next phase.
func (s *Schedule) addReplay(phase Phase, dir string) (*replay, error) {
	log := &replay{path: resolve(dir, phase.Replay), phase: len(s.stretches), firstEvent: s.count}
	sorter := rowSorter{log: log, speed: 1, room: MaxReplayed, numbers: map[string]uint16{"": 0}}
	if phase.Speed != nil {
		sorter.speed = *phase.Speed
	}
	for _, earlier := range s.replays {
		sorter.room -= earlier.count
	}
	s.replays = append(s.replays, log)
	return log, readFile(log.path, sorter.read)
}

func (log *replay) stretch() stretch {
	return stretch{count: log.count, length: log.length, peak: log.peak, times: func() func() time.Duration {
		gaps, now := log.gaps, time.Duration(0)
		return func() time.Duration {
			gap, width := binary.Uvarint(gaps)
			gaps, now = gaps[width:], now+time.Duration(gap)
			return now
		}
	}}
}

// rowSorter puts a log's rows in order of time, holding only a window of them.
type rowSorter struct {
	log     *replay
	speed   float64
	room    int               // for more rows
	numbers map[string]uint16 // of groups, by name

	window      []sortedRow
	first, last sortedRow     // of those that have left the window
	second      time.Duration // of the schedule, that last falls in
	inSecond    Rate
}

type sortedRow struct {
	at    time.Duration
	line  int
	size  uint32
	group uint16
}

func (s *rowSorter) read(text *textReader) error {
	if err := readRows(text, s.add); err != nil {
		return err
	}
	if len(s.window) == 0 {
		return errors.New("the log has no events")
	}
	return s.release(len(s.window))
}

func (s *rowSorter) add(r row) error {
	if s.log.count > 0 && r.at < s.last.at {
		return lineError(r.line, "this row is earlier than line %d and over %d others before it: sort the log by time, oldest first",
			s.last.line, ReorderWindow)
	}
	if s.room--; s.room < 0 {
		return lineError(r.line, "a load replays at most %d rows", MaxReplayed)
	}
	group, known := s.numbers[r.group]
	if !known {
		if len(s.log.names) == MaxLogGroups {
			return lineError(r.line, "a log names at most %d groups", MaxLogGroups)
		}
		name := strings.Clone(r.group)
		s.log.names = append(s.log.names, groupName{name, r.line})
		group = uint16(len(s.log.names))
		s.numbers[name] = group
	}
	s.window = append(s.window, sortedRow{at: r.at, line: r.line, size: uint32(r.size), group: group})
	if len(s.window) == 2*ReorderWindow {
		return s.release(ReorderWindow)
	}
	return nil
}

// release makes events of the window's n earliest rows. Rows of the same time keep their order.
func (s *rowSorter) release(n int) error {
	slices.SortFunc(s.window, func(a, b sortedRow) int { return cmp.Or(cmp.Compare(a.at, b.at), a.line-b.line) })
	for _, r := range s.window[:n] {
		if err := s.keep(r); err != nil {
			return err
		}
	}
	s.window = slices.Delete(s.window, 0, n)
	return nil
}

func (s *rowSorter) keep(r sortedRow) error {
	log := s.log
	if log.count == 0 {
		s.first = r
	}
	s.last = r
	scaled := float64(r.at-s.first.at) / s.speed
	if r.at-s.first.at > MaxDuration || scaled > float64(MaxDuration) {
		return lineError(r.line, "this row comes over 366 days after line %d, in the log or at this speed", s.first.line)
	}
	if r.size != 0 {
		log.sizes = setLast(log.sizes, log.count, r.size)
	}
	if r.group != 0 {
		if log.firstEvent+log.count >= MaxRouted {
			return lineError(r.line, "only a load's first %d events can take their group from a log", MaxRouted)
		}
		log.groups = setLast(log.groups, log.count, r.group)
	}
	due := time.Duration(scaled + 0.5)
	log.gaps = binary.AppendUvarint(log.gaps, uint64(due-log.length))
	log.count, log.length = log.count+1, due

	if second := due.Truncate(time.Second); second != s.second {
		s.second, s.inSecond = second, 0
	}
	s.inSecond++
	log.peak = max(log.peak, s.inSecond)
	return nil
}

// setLast lengthens a list with zeros until value can be appended at index.
func setLast[T any](list []T, index int, value T) []T {
	return append(append(list, make([]T, index-len(list))...), value)
}

// size is the payload size that a log gave an event, or 0.
func (s *Schedule) size(event int) int {
	for _, log := range s.replays {
		if i := event - log.firstEvent; i >= 0 && i < len(log.sizes) {
			return int(log.sizes[i])
		}
	}
	return 0
}

// Routes lists each event's group, up to the last that a log chose, for
// Layout.WithRoutes. Events without a choice go by weight. It is nil if
// no log names a group, and fails if one names a group that does not exist.
func (s *Schedule) Routes(groups []Group) ([]uint16, error) {
	var routes []uint16
	byWeight, routed := NewLayout(groups), 0
	for _, log := range s.replays {
		indexes, err := log.findGroups(groups)
		if err != nil {
			return nil, atPhase(log.phase, yamlfile.At("replay", fmt.Errorf("%s: %w", log.path, err)))
		}
		for i, number := range log.groups {
			if number == 0 {
				continue
			}
			for ; len(routes) < log.firstEvent+i; routed++ {
				routes = append(routes, uint16(byWeight.Route(routed).Group))
			}
			routes = append(routes, indexes[number-1])
		}
	}
	return routes, nil
}

// findGroups matches each of the log's names to a group: exactly, or else in another letter case.
func (log *replay) findGroups(groups []Group) ([]uint16, error) {
	known := make([]string, len(groups))
	for i, group := range groups {
		known[i] = group.Name
	}
	indexes := make([]uint16, len(log.names))
	for i, seen := range log.names {
		index := slices.Index(known, seen.name)
		alike := func(name string) bool { return strings.EqualFold(name, seen.name) }
		if first := slices.IndexFunc(known, alike); index < 0 && !slices.ContainsFunc(known[first+1:], alike) {
			index = first
		}
		if index < 0 {
			return nil, lineError(seen.line, "%w", units.Unknown("group", seen.name, known))
		}
		indexes[i] = uint16(index)
	}
	return indexes, nil
}
