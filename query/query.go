package query

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Options say which connections, parameters and tasks a program can use, and set its limits.
type Options struct {
	// Connections are known to SQL by their names, as in local.orders.
	Connections connector.Connections

	// Default names the connection that is used for paths, and for table names without
	// a connection. If Default is empty, the only connection is used, or "local" if there
	// are several. A URL is read through the connection that contains it.
	Default string

	// Locate, if set, chooses the connection for each path in the program, in place of
	// Default. It also returns the path that the file has within that connection.
	Locate func(path string) (connector.Connector, string, error)

	// Declare, if set, lets a statement change a path, as in UPDATE 'orders.csv'. It must return the names of
	// a connection and of a table in it that has the path. Without it, a statement can change only a table.
	Declare func(path string) (connection, table string, _ error)

	// Params are the values of the program's parameters.
	Params Params

	// Tasks are the Go functions that INFER can call, by name.
	Tasks map[string]Task

	// Run configures the Run that the program begins on each connection it uses.
	// Run.Threads also limits DuckDB's threads. Run.Sources is ignored, because a
	// program pins the tables that it names.
	Run connector.RunOptions

	// MemoryLimit is how many bytes DuckDB may hold before it spills to a temporary
	// folder. If it is 0, the limit is 80% of the machine's memory.
	MemoryLimit int64
}

// Params are the values of @name and {{ name }}. Each is nil, a string, a bool, a
// number, a [connector.Number], a []byte, a time.Time, a time.Duration or a slice
// of those. A string is converted to the type that its context needs, like a SQL literal.
// A pointer stands for what it points to, and a driver.Valuer for the result of its Value method.
type Params = map[string]any

// A NoFilesError says that a program reads a glob or a folder that has no files, and so has no columns.
// A job that watches an inbox can take it to mean that there is nothing to do. It matches [connector.ErrNotFound].
type NoFilesError struct {
	Path string // as the program gives it
	err  error
}

func (e *NoFilesError) Error() string { return e.err.Error() }

// Unwrap returns the error of the connection.
func (e *NoFilesError) Unwrap() error { return e.err }

// Read runs a program that has no effect. The caller releases the Reader.
func Read(ctx context.Context, program string, opts Options) (*connector.Reader, error) {
	p, err := Prepare(ctx, program, opts)
	if err != nil {
		return nil, err
	}
	rows, err := p.Rows(ctx)
	if err != nil {
		p.Close()
	}
	return rows, err
}

// Preview runs a program whose statements have effects, and returns its plan. Apply the plan on
// the connection that they change. An effect on files has one item for each row, so
// the plan is empty if the query returns no rows.
func Preview(ctx context.Context, program string, opts Options) (*effects.Plan, error) {
	p, err := Prepare(ctx, program, opts)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	items, err := p.Effects(ctx)
	if err != nil {
		return nil, err
	}
	return p.statements[0].target.applier.Preview(ctx, items...)
}
