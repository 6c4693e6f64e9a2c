package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/summary"
)

type reportCommand struct {
	Folder string `arg:"" name:"run" help:"A run's folder, or a suite's."`
}

func (c *reportCommand) Help() string {
	return `It rewrites summary.json, series.json, report.html and failures.txt, and exits with the verdict's code.
A history that was cut short is read as far as it goes.

Example:

  hookforge report results/nightly/outage`
}

func (c *reportCommand) Run(ctx context.Context) error {
	dirs, err := report.RunFolders(c.Folder)
	if err != nil {
		return err
	}
	var runs []summary.Summary
	for _, dir := range dirs {
		judge, err := check.Read(filepath.Join(dir, history.FileName))
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s, err := report.WriteRun(dir, judge.Result())
		if err != nil {
			return err
		}
		runs = append(runs, s)
		if len(dirs) == 1 {
			report.Print(os.Stdout, s)
		} else {
			report.PrintLine(os.Stdout, s)
		}
	}
	if len(dirs) > 1 {
		report.PrintSuite(os.Stdout, runs)
	}
	if err := report.MendSuite(c.Folder, runs); err != nil {
		return err
	}
	return exitCode(report.Total(runs).ExitCode())
}
