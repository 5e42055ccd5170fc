// Package cli is the berth command, as a library. A program that imports its own connectors
// and formats and then calls [Main] is a berth command that knows them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/berthdata/berth/connector"
)

type commandLine struct {
	globalFlags

	Ls        lsCommand        `cmd:"" group:"Read" help:"List files."`
	Cat       catCommand       `cmd:"" group:"Read" help:"Print the content of a file."`
	Tables    tablesCommand    `cmd:"" group:"Read" help:"List the sources that have names."`
	Schema    schemaCommand    `cmd:"" group:"Read" help:"Show the format, columns and first rows of a source."`
	Read      readCommand      `cmd:"" group:"Read" help:"Print the rows of a source."`
	Query     queryCommand     `cmd:"" group:"Read" help:"Run an SQL or pipe program, which may end in an effect."`
	Convert   convertCommand   `cmd:"" group:"Tables" help:"Write a file in another format."`
	Store     storeCommand     `cmd:"" group:"Tables" help:"Replace the rows of a table."`
	Create    createCommand    `cmd:"" group:"Tables" help:"Write rows as a new table, and declare it."`
	Append    appendCommand    `cmd:"" group:"Tables" help:"Add rows to a table."`
	Upsert    upsertCommand    `cmd:"" group:"Tables" help:"Update the rows of a table by key, and add the new ones."`
	Delete    deleteCommand    `cmd:"" group:"Tables" help:"Remove rows from a table, by key or by filter."`
	Sync      syncCommand      `cmd:"" group:"Tables" help:"Load the files that have arrived into tables, once or on a schedule."`
	Snapshots snapshotsCommand `cmd:"" group:"Iceberg" help:"List the snapshots of a table."`
	Compact   compactCommand   `cmd:"" group:"Iceberg" help:"Join the small files of a table."`
	Expire    expireCommand    `cmd:"" group:"Iceberg" help:"End old snapshots, and remove the files that only they need."`
	Put       putCommand       `cmd:"" group:"Files" help:"Write a file under the root, or an object."`
	Rm        rmCommand        `cmd:"" group:"Files" help:"Remove files."`
	Mv        mvCommand        `cmd:"" group:"Files" help:"Move files."`
	Apply     applyCommand     `cmd:"" group:"Plans" help:"Apply a saved plan."`
	Reconcile reconcileCommand `cmd:"" group:"Plans" help:"Find out what became of effects that were cut off."`
	Resolve   resolveCommand   `cmd:"" group:"Plans" help:"Say what became of an item whose outcome is unknown."`
	Log       logCommand       `cmd:"" group:"Plans" help:"List the outcomes of recent plans."`
}

// The exit codes.
const (
	exitDone = iota
	exitFailed
	exitUsage
	exitConflict
	exitUnknown
)

// An exitError is an error that has an exit code of its own.
type exitError struct {
	code int
	error
}

func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Main runs the command that the arguments of the process name, and exits.
func Main() {
	signal.Ignore(syscall.SIGPIPE) // A closed pipe becomes an error, so that clean-up runs.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C does not wait.
	tuneHeap()
	console := newConsole()
	os.Exit(report(ctx, console, run(ctx, console, os.Args[1:])))
}

func run(ctx context.Context, console *console, args []string) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	for _, arg := range args {
		if !utf8.ValidString(arg) { // The flag parser would replace the invalid bytes, and so name another file.
			return usagef("the argument %q is not UTF-8; give it in UTF-8, or match such a file with a glob", arg)
		}
	}
	var line commandLine
	parsed, err := kong.Must(&line,
		kong.Name("berth"),
		kong.Description("Read and change a folder of CSV, Parquet, JSON, Excel (xlsx) and Iceberg files as typed tables."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	).Parse(args)
	if err != nil {
		return usagef("%w\nRun \"berth --help\" for usage.", err)
	}
	a := &app{ctx: ctx, console: console, flags: line.globalFlags}
	defer a.close()
	return a.adviseOnError(parsed.Run(a))
}

// report prints err, and returns the exit code.
func report(ctx context.Context, console *console, err error) int {
	console.finish()
	code := exitFailed
	switch own, hasCode := errors.AsType[exitError](err); {
	case hasCode:
		code = own.code
	case err == nil, isClosedOutput(err):
		return exitDone
	case errors.Is(err, connector.ErrConflict):
		code = exitConflict
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	console.sayf("berth: %v", err)
	return code
}

// isClosedOutput tells whether whoever read standard output has had enough. A
// connection to a server breaks with the same errno, and that is a failure.
func isClosedOutput(err error) bool {
	write, ok := errors.AsType[*os.PathError](err)
	return ok && write.Path == os.Stdout.Name() && errors.Is(write, syscall.EPIPE)
}
