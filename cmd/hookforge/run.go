package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hookforge/hookforge/internal/gate"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/target"
)

type runCommand struct {
	Scenarios []string `arg:"" optional:"" name:"scenario" help:"Files, folders, built-in names, or all. By default, mixed-faults."`
	scenarioFlags
	queueFlags
	Parallel  int              `placeholder:"N" help:"Scenarios at a time. By default one, or two for each CPU if all are built in."`
	Baseline  string           `placeholder:"DIR" help:"Earlier results to compare with. A regression exits 1."`
	Tolerance []gate.Tolerance `sep:"none" placeholder:"METRIC=LIMIT" help:"Also gate on a timing: latency.p99=25%+20ms. May be repeated."`
	Dashboard address          `placeholder:"ADDR" help:"Serve a live page and Prometheus metrics, such as on :8090 (loopback unless a host is given)."`
}

func (c *runCommand) Help() string {
	return `Examples:

	hookforge run mixed-faults
	hookforge run outage --set load.0.rate=2000/s --dashboard :8090
	hookforge run all --target my-sender.yaml --out results/today`
}

func (c *runCommand) Run(context.Context) (err error) {
	ctx, stop, release := harness.Interrupts(os.Stderr)
	defer release()

	suite, err := c.plan(stop)
	if err != nil {
		return err
	}
	baseline, err := c.readBaseline()
	if err != nil {
		return err
	}
	if c.Dashboard != "" {
		suite.Dashboard = report.NewDashboard()
		closeDashboard, err := serveDashboard(c.Dashboard, suite.Dashboard)
		if err != nil {
			return err
		}
		defer closeDashboard()
	}
	server, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { warn(server.Close()) }()
	dir, err := c.place(suite.Runs, server)
	if err != nil {
		return err
	}

	suite.Progress = report.NewProgress(os.Stderr)
	summaries, err := suite.Run(ctx)
	suite.Progress.Close()
	if len(summaries) == 0 {
		return err
	}
	warn(err)
	return c.conclude(dir, summaries, baseline, err == nil && len(summaries) == len(suite.Runs))
}

// plan loads and checks everything before anything starts.
func (c *runCommand) plan(stop <-chan struct{}) (suite harness.Suite, err error) {
	sources, err := scenario.Find(c.Scenarios)
	if err != nil {
		return suite, err
	}
	profile, err := target.Load(c.Target)
	if err != nil {
		return suite, err
	}
	var anyPlan target.Plan
	for _, source := range sources {
		s, err := c.load(source)
		if err != nil {
			return suite, err
		}
		plan, err := profile.Resolve(s.Service)
		if err != nil {
			return suite, fmt.Errorf("%s: %w", s.Name, err)
		}
		if err := errors.Join(plan.CheckEnvironment(), c.SQS.CanBe(s.Queue.Like)); err != nil {
			return suite, err
		}
		anyPlan = plan
		suite.Runs = append(suite.Runs, harness.Options{
			Scenario: s, Profile: profile, Stop: stop, KeepDir: true, Origin: c.origin("run", source, s, c.words()...),
		})
	}

	// Built-in scenarios mostly wait and gate on no timing. Anyone else's may, so they get the machine to themselves.
	builtIn := !slices.ContainsFunc(sources, func(s scenario.Source) bool { return s.Path != "" })
	usual := 1
	if builtIn && c.SQS == queues.Embedded {
		usual = 2 * runtime.GOMAXPROCS(0)
	}
	suite.Results = os.Stdout
	suite.Parallel, err = sideBySide(c.Parallel, usual, anyPlan)
	return suite, err
}

func (c *runCommand) readBaseline() ([]summary.Summary, error) {
	if c.Baseline != "" {
		return report.ReadSuite(c.Baseline)
	}
	if len(c.Tolerance) > 0 {
		return nil, errors.New("--tolerance needs a --baseline to compare with")
	}
	return nil, nil
}

// place gives each run its folder and its queues.
func (c *runCommand) place(runs []harness.Options, server *queues.Server) (string, error) {
	var names []string
	for _, run := range runs {
		names = append(names, run.Scenario.Name)
	}
	dir, err := c.outputFolder(names...)
	for i := range runs {
		runs[i].Dir, runs[i].Queues = filepath.Join(dir, names[i]), server
	}
	return dir, err
}

// conclude writes the suite's files and chooses the exit code.
func (c *runCommand) conclude(dir string, summaries, baseline []summary.Summary, whole bool) error {
	code := exitCode(report.Total(summaries).ExitCode())
	page := filepath.Join(dir, summaries[0].Scenario, report.PageFile)
	if len(summaries) > 1 {
		report.PrintSuite(os.Stdout, summaries)
		page = filepath.Join(dir, report.IndexFile)
	}
	var comparison *report.Comparison
	if c.Baseline != "" {
		comparison = &report.Comparison{Comparison: gate.Compare(baseline, summaries, c.Tolerance)}
		comparison.PrintVerdict(os.Stdout)
		if comparison.Regressed() {
			code = exitFail
		} else if warn(comparison.Err()) && code != exitFail {
			code = exitBadInput
		}
	}
	if warn(report.WriteSuite(dir, withEarlierRuns(dir, summaries), comparison)) {
		whole = false
	} else {
		fmt.Println("\nReport:", page)
	}
	if code == 0 && !whole {
		code = exitInconclusive
	}
	return code
}

// withEarlierRuns keeps what earlier commands wrote to the same --out in its index and its junit.xml.
func withEarlierRuns(dir string, summaries []summary.Summary) []summary.Summary {
	if all, err := report.ReadSuite(dir); err == nil && len(all) > len(summaries) {
		return all
	}
	return summaries
}

func serveDashboard(at address, dashboard *report.Dashboard) (closeIt func(), err error) {
	server, err := serveHTTP(string(at), dashboard, make(chan error, 1))
	if err != nil {
		return nil, fmt.Errorf("--dashboard: %w", err)
	}
	fmt.Fprintf(os.Stderr, "Dashboard: http://%s/\n", server.Addr)
	return func() {
		dashboard.Linger()
		_ = server.Close()
	}, nil
}
