package main

import (
	"regexp"
	"strconv"

	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

// canary is the number of the event that no bug touches, or the run would end in its set-up.
const canary = -2

type plants []bug.Plant

// has is for bugs that belong to no one event.
func (ps plants) has(b bug.Name) bool {
	_, found := ps.find(b, bug.EveryEvent)
	return found
}

func (ps plants) touch(b bug.Name, event int) bool {
	_, found := ps.find(b, event)
	return found
}

func (ps plants) find(b bug.Name, event int) (bug.Plant, bool) {
	for _, p := range ps {
		if p.Bug == b && event != canary && (p.Event == event || p.Event == bug.EveryEvent) {
			return p, true
		}
	}
	return bug.Plant{}, false
}

// strike reports whether a bug acts on a delivery's present attempt, and counts it if so.
func (ps plants) strike(b bug.Name, d *delivery) bool {
	p, found := ps.find(b, d.Number)
	if !found || d.Attempts < p.Spare || p.Times > 0 && d.Strikes >= p.Times {
		return false
	}
	d.Strikes++
	return true
}

var marker = regexp.MustCompile(`"hookforge": ?"\w+-(\w+)"`)

// eventNumber reads the harness's marker, which the sender needs only to aim its bugs.
func eventNumber(payload []byte) int {
	if match := marker.FindSubmatch(payload); match != nil {
		if n, err := strconv.Atoi(string(match[1])); err == nil {
			return n
		}
	}
	return canary
}
