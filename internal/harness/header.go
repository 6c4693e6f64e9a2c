package harness

import (
	"maps"
	"runtime"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
)

// Origin says where a run came from.
type Origin struct {
	Version string
	Labels  map[string]string
	Rerun   string // the command that runs it again
}

// NewHeader opens the history of a scenario on a target, under a new run ID.
func NewHeader(s *scenario.Scenario, plan target.Plan, origin Origin) history.Header {
	h := s.Header()
	h.Format, h.Run, h.Started, h.Host = history.Format, newRunID(), time.Now().UTC().Truncate(time.Second), host()
	h.Revision = history.Revision
	h.Version, h.Labels, h.Rerun = origin.Version, maps.Clone(origin.Labels), origin.Rerun
	h.Target, h.Promises, h.Sees, h.KnownFailures = plan.Name, plan.Promises, plan.Sees, plan.KnownFailures(s.Name)
	history.Record{Header: &h}.EditText(redact.New(s.Resolved(), plan.Profile()).Hide)
	return h
}

var host = sync.OnceValue(func() history.Host {
	h := history.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.GOMAXPROCS(0)}
	if processors, err := cpu.Info(); err == nil && len(processors) > 0 {
		h.Model = processors[0].ModelName
	}
	return h
})
