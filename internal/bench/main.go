// Command bench measures the floor, the harness and the whole stack in one
// sitting, and prints them as the table of docs/performance.md.
package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/hookforge/hookforge/internal/report/format"
)

type measureCommand struct {
	Hookforge string        `default:"bin/hookforge" type:"existingfile" help:"The program to measure."`
	Sustain   time.Duration `default:"60s" help:"How long the whole stack must hold its rate."`
	Postgres  string        `env:"TEST_POSTGRES_URL" help:"Also measure the service on this PostgreSQL."`
	Peer      string        `placeholder:"FILE|NAME" help:"Also measure this target, which must be running."`
	Payloads  string        `placeholder:"GLOB" help:"Real payloads for the wide figures, by an absolute path."`
	Soak      time.Duration `default:"15m" help:"How long the soak lasts."`
	Only      []string      `default:"harness,memory,accuracy,stack,latency,postgres,peer" enum:"harness,memory,accuracy,stack,latency,postgres,peer,wide,soak" help:"The figures to take, besides the floor. wide and soak are only taken when named."`
}

func main() {
	var commands struct {
		Measure measureCommand `cmd:"" default:"withargs" help:"Take the figures."`
		Sender  senderCommand  `cmd:"" hidden:""`
	}
	parsed := kong.Parse(&commands)
	parsed.FatalIfErrorf(parsed.Run())
}

func (c *measureCommand) Run() error {
	if err := os.MkdirAll("results", 0o755); err != nil {
		return err
	}
	// On the project's disk, since a temporary folder may be in memory, where a sync is free.
	dir, err := os.MkdirTemp("results", "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	b := &bench{measureCommand: c, dir: dir, rows: [][]format.Cell{format.Dim.Cells("What", "Measured", "Ratio")}}
	if err := b.measureFloor(); err != nil {
		return err
	}
	for _, figure := range []struct {
		name string
		take func() error
	}{
		{"harness", b.harnessAlone}, {"memory", b.harnessMemory}, {"accuracy", b.accuracy},
		{"stack", b.wholeStack}, {"latency", b.latency}, {"postgres", b.onPostgres}, {"peer", b.againstPeer},
		{"wide", b.wide}, {"soak", b.soak},
	} {
		if !slices.Contains(c.Only, figure.name) {
			continue
		}
		if err := figure.take(); err != nil {
			return fmt.Errorf("%s: %w", figure.name, err)
		}
	}
	fmt.Print(format.Blocks{format.Table{TextColumns: 3, Rows: b.rows}}.Markdown())
	return nil
}
