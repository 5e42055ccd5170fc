package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// commandLine declares the commands and their flags to kong.
type commandLine struct {
	globalFlags

	Ls        lsCommand        `cmd:"" group:"Read" help:"List files."`
	Cat       catCommand       `cmd:"" group:"Read" help:"Print the content of a file."`
	Tables    tablesCommand    `cmd:"" group:"Read" help:"List the named tables of all connections."`
	Schema    schemaCommand    `cmd:"" group:"Read" help:"Show the format, columns and first rows of a table or file."`
	Read      readCommand      `cmd:"" group:"Read" help:"Print the rows of a table or file."`
	Query     queryCommand     `cmd:"" group:"Read" help:"Run SQL that reads or changes tables and files."`
	Convert   convertCommand   `cmd:"" group:"Tables" help:"Copy a file or table to a file in another format."`
	Store     storeCommand     `cmd:"" group:"Tables" help:"Replace the rows of a table or file."`
	Create    createCommand    `cmd:"" group:"Tables" help:"Create a table from the rows of another table or file."`
	Append    appendCommand    `cmd:"" group:"Tables" help:"Add rows to a table or file."`
	Upsert    upsertCommand    `cmd:"" group:"Tables" help:"Update the rows whose keys exist, and insert the others."`
	Delete    deleteCommand    `cmd:"" group:"Tables" help:"Delete rows by key or by filter."`
	Sync      syncCommand      `cmd:"" group:"Tables" help:"Load new files into tables, once or on a schedule."`
	Snapshots snapshotsCommand `cmd:"" group:"Iceberg" help:"List the snapshots of a table."`
	Compact   compactCommand   `cmd:"" group:"Iceberg" help:"Merge a table's small data files into larger ones."`
	Expire    expireCommand    `cmd:"" group:"Iceberg" help:"Expire old snapshots, and delete the files that only they use."`
	Put       putCommand       `cmd:"" group:"Files" help:"Copy a file into the root folder or a bucket."`
	Rm        rmCommand        `cmd:"" group:"Files" help:"Delete files."`
	Mv        mvCommand        `cmd:"" group:"Files" help:"Move or rename files."`
	Plans     plansCommand     `cmd:"" group:"Plans" help:"List the plans that are waiting to be applied."`
	Diff      diffCommand      `cmd:"" group:"Plans" help:"Print every row that a waiting plan would insert, update or delete."`
	Apply     applyCommand     `cmd:"" group:"Plans" help:"Apply a plan that was kept with --later or --plan."`
	Discard   discardCommand   `cmd:"" group:"Plans" help:"Reject a waiting plan, and free its staged files."`
	Undo      undoCommand      `cmd:"" group:"Plans" help:"Reverse a plan that was applied."`
	Reconcile reconcileCommand `cmd:"" group:"Plans" help:"After a crash, find out which changes were applied."`
	Resolve   resolveCommand   `cmd:"" group:"Plans" help:"Record the outcome of a change that reconcile could not determine."`
	Log       logCommand       `cmd:"" group:"Plans" help:"List the outcomes of recent plans."`
}

// These are the exit codes of the command.
const (
	exitSuccess = iota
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

// usagef returns an error that exits with [exitUsage].
func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Main runs the berth command with the arguments of the process, and exits. It handles
// SIGINT and SIGTERM, and tunes the garbage collector unless GOGC or GOMEMLIMIT is set.
func Main() {
	signal.Ignore(syscall.SIGPIPE) // Writing to a closed pipe then returns an error, so that cleanup still runs.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	tuneHeap()
	console := newConsole()
	err := run(ctx, console, os.Args[1:])
	os.Exit(reportError(ctx, console, err))
}

// run parses the arguments, and runs the command that they name.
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
		kong.Description("Read and change a folder of data files as typed tables.\n\nFormats: "+strings.Join(formats.Names(), ", ")+"."),
		kong.Vars{"print_formats": strings.Join(printFormats(), ", ")},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	).Parse(args)
	if err != nil {
		return usagef("%w\nRun \"berth --help\" for usage.", err)
	}
	if command, ok := reflect.TypeAssert[auditor](parsed.Selected().Target); ok {
		audit, err := command.audit()
		if err != nil {
			return err
		}
		ctx = effects.WithAudit(ctx, audit)
	}
	a := newApp(ctx, console, line.globalFlags)
	defer a.close()
	return a.adviseOnError(parsed.Run(a))
}

// reportError prints err, if there is one, and returns the exit code.
func reportError(ctx context.Context, console *console, err error) int {
	console.finish()
	code := exitFailed
	exitErr, hasCode := errors.AsType[exitError](err)
	switch {
	case hasCode:
		code = exitErr.code
	case err == nil, isClosedOutput(err):
		return exitSuccess
	case errors.Is(err, connector.ErrConflict):
		code = exitConflict
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	console.messagef("berth: %v", err)
	return code
}

// isClosedOutput reports whether err means that the reader of standard output has stopped, as
// head does. That is not a failure. A broken connection to a server has the same errno, and is one.
func isClosedOutput(err error) bool {
	write, ok := errors.AsType[*os.PathError](err)
	return ok && write.Path == os.Stdout.Name() && errors.Is(write, syscall.EPIPE)
}
