package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// A berth runs Berth on the benchmark's folder, as a library or as a command. Each method
// opens its own connection, so that a timing includes all that a program has to do.
// A method that takes a table declares it under the name "t".
type berth struct {
	ctx        context.Context
	dir        string // the root of all inputs and outputs
	executable string // the berth command
}

// path returns the full path of a file in the benchmark's folder.
func (b *berth) path(name string) string { return filepath.Join(b.dir, name) }

// read scans a table, and passes its rows to use.
func (b *berth) read(table local.Table, scan connector.Scan, use func(*connector.Reader) error) error {
	conn, err := local.Open(local.Config{Root: b.dir, Tables: map[string]local.Table{"t": table}})
	if err != nil {
		return err
	}
	defer conn.Close()
	run, err := conn.Begin(b.ctx, connector.RunOptions{})
	if err != nil {
		return err
	}
	rows, err := run.Read(b.ctx, scan)
	if err != nil {
		return err
	}
	defer rows.Release()
	return use(rows)
}

// digestOf returns the digest of a scan, in the table's declared columns.
func (b *berth) digestOf(table local.Table, scan connector.Scan) (d digest, err error) {
	err = b.read(table, scan, func(rows *connector.Reader) error {
		d, err = digestOf(rows, table.Columns)
		return err
	})
	return d, err
}

// configuredCommand writes a berth.json with some tables, and returns a command that uses it.
func (b *berth) configuredCommand(tables map[string]local.Table, args ...string) (*command, error) {
	entry, err := json.Marshal(tables)
	if err != nil {
		return nil, err
	}
	config := fmt.Appendf(nil, `{"connections": {"local": {"connector": "local", "root": ".", "tables": %s}}}`, entry)
	return &command{b.executable, append([]string{"-c", b.path("berth.json")}, args...)}, os.WriteFile(b.path("berth.json"), config, 0o666)
}

// apply previews and applies effects.
func (b *berth) apply(table local.Table, items ...effects.Effect) error {
	conn, err := local.Open(local.Config{Root: b.dir, Tables: map[string]local.Table{"t": table}})
	if err != nil {
		return err
	}
	defer conn.Close()
	plan, err := conn.Preview(b.ctx, items...)
	if err == nil {
		_, err = conn.Apply(b.ctx, plan)
	}
	return err
}

// writeFile writes rows to path, in the format and with the options of a table. It
// releases rows, and fsyncs the file.
func (b *berth) writeFile(path string, table local.Table, rows array.RecordReader) error {
	defer rows.Release()
	format, options, err := table.Codec()
	if err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = format.Write(b.ctx, formats.Output{Writer: f, Options: options}, rows)
	return errors.Join(err, f.Sync(), f.Close())
}

// checkListing lists the files that match a glob, and fails unless there are want of them.
func (b *berth) checkListing(glob string, want int) error {
	conn, err := local.Open(local.Config{Root: b.dir})
	if err != nil {
		return err
	}
	defer conn.Close()
	run, err := conn.Begin(b.ctx, connector.RunOptions{})
	if err != nil {
		return err
	}
	got := 0
	for _, err := range connector.ListFiles(b.ctx, run, glob) {
		if err != nil {
			return err
		}
		got++
	}
	if got != want {
		return fmt.Errorf("%s lists %d files, not %d", glob, got, want)
	}
	return nil
}

// command returns a berth command that works in the benchmark's folder.
func (b *berth) command(args ...string) *command {
	return &command{b.executable, append([]string{"--root", b.dir}, args...)}
}
