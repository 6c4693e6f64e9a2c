package harness

import (
	"fmt"
	"syscall"

	"github.com/hookforge/hookforge/internal/units"
)

const (
	// diskReserve leaves room for the drain and the reports.
	diskReserve = 16 << 20
	// diskLooks is how many more looks the disk must last at its latest pace.
	diskLooks = 5
)

// disk watches the run folder's file system, which also holds the sender's store.
// A sender that the run had left without space would fail checks through no fault of its own.
type disk struct {
	dir  string
	free int64 // at the last look
}

// shortage says that the disk is about to fill, or nothing.
func (d *disk) shortage() string {
	var stat syscall.Statfs_t
	if syscall.Statfs(d.dir, &stat) != nil || stat.Blocks == 0 {
		return ""
	}
	if free := int64(stat.Bavail) * int64(stat.Bsize); d.aboutToFill(free) { //nolint:unconvert // the type differs by system
		return fmt.Sprintf("the load was stopped, since the disk of %s has only %s left", d.dir, units.Bytes(free))
	}
	return ""
}

func (d *disk) aboutToFill(free int64) bool {
	used := d.free - free
	d.free = free
	return free < max(diskReserve, diskLooks*used)
}
