package duck

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
)

// A DB is one connection to a database. It is not safe for concurrent use.
type DB struct {
	db       api.Database
	conn     api.Connection
	spillDir string // the temporary folder for data that does not fit in memory
	threads  int
	isFile   bool

	jsonCasts map[connector.Type]bool // the nested types that addJSONCasts has seen

	// current is the running statement, on whose behalf DuckDB makes callbacks.
	current atomic.Pointer[execution]
}

// An execution is one run of a statement. A callback that fails cancels it with its error.
type execution struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// A setting is one of DuckDB's configuration options.
type setting struct{ name, value string }

// Open starts a database in memory. A memory limit of 0 keeps DuckDB's default, which is 80% of the machine's memory.
func Open(threads int, memoryLimit int64) (_ *DB, err error) {
	d := &DB{threads: threads}
	d.spillDir, _ = os.MkdirTemp("", "berth-sql-") // Without the folder, only a query that runs out of memory fails.
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	settings := []setting{{"threads", strconv.Itoa(threads)}, {"temp_directory", d.spillDir}}
	if memoryLimit != 0 {
		settings = append(settings, setting{"memory_limit", strconv.FormatInt(memoryLimit, 10) + "B"})
	}
	err = d.start(settings, func(config api.Config, message *string) api.State { return api.OpenExt("", &d.db, config, message) })
	if err != nil {
		return nil, err
	}
	return d, d.addTimestampCast()
}

// fileVersion is the oldest version of DuckDB that can open a file created here. With DuckDB's
// default, no client before 2.0 could open it.
const fileVersion = "v1.0.0"

// OpenFile connects to the database in a file, and creates the file if it does not exist. Two
// instances of DuckDB in one process would corrupt the file, so all callers must share one cache.
func OpenFile(cache api.InstanceCache, path string) (*DB, error) { return openFile(cache, path) }

// OpenFileReadOnly is [OpenFile] for a file that exists and is only read. It fails
// while this process has the file open for writing, and the other way round.
func OpenFileReadOnly(cache api.InstanceCache, path string) (*DB, error) {
	return openFile(cache, path, setting{"access_mode", "READ_ONLY"})
}

func openFile(cache api.InstanceCache, path string, settings ...setting) (*DB, error) {
	d := &DB{isFile: true}
	err := d.start(append(settings, setting{"storage_compatibility_version", fileVersion}), func(config api.Config, message *string) api.State {
		return api.GetOrCreateFromCache(cache, path, &d.db, config, message)
	})
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// sandboxSettings keep DuckDB from loading extensions, and from opening any file but its own.
var sandboxSettings = []setting{
	{"autoinstall_known_extensions", "false"}, {"autoload_known_extensions", "false"},
	{"allow_community_extensions", "false"}, {"allow_persistent_secrets", "false"}, {"enable_external_access", "false"},
}

// start opens the database with some settings and those of the sandbox, and connects to it.
func (d *DB) start(settings []setting, open func(api.Config, *string) api.State) error {
	var config api.Config
	api.CreateConfig(&config)
	defer api.DestroyConfig(&config)
	for _, s := range append(settings, sandboxSettings...) {
		if api.SetConfig(config, s.name, s.value) != api.StateSuccess {
			return connector.Errorf(connector.ErrInvalid, "DuckDB does not accept the setting %s = %s", s.name, s.value)
		}
	}
	var message string
	if open(config, &message) != api.StateSuccess || api.Connect(d.db, &d.conn) != api.StateSuccess {
		return errorOf("starting DuckDB: " + message)
	}
	ctx := context.Background()
	return errors.Join(d.Exec(ctx, "SET TimeZone = 'UTC'"), d.Exec(ctx, "SET Calendar = 'gregorian'"))
}

// Close frees the database, and releases the readers of its scans.
func (d *DB) Close() {
	api.Disconnect(&d.conn)
	api.Close(&d.db)
	os.RemoveAll(d.spillDir)
}

// begin starts an execution. Until end is called, callbacks use its context, and canceling ctx interrupts DuckDB.
func (d *DB) begin(ctx context.Context) (_ *execution, end func()) {
	if d.isFile {
		fileStatements.RLock()
	}
	e := new(execution)
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	d.current.Store(e)
	ended, interrupterDone := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(e.ctx, func() {
		defer close(interrupterDone)
		for { // Repeat the interrupt, because DuckDB ignores one that comes before the statement starts.
			api.Interrupt(d.conn)
			select {
			case <-ended:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	return e, sync.OnceFunc(func() {
		close(ended)
		if !stop() {
			<-interrupterDone
		}
		e.cancel(nil)
		if d.isFile {
			fileStatements.RUnlock()
		}
	})
}

// failure returns the error of a failed statement: the cause of its cancellation if there is
// one, and otherwise DuckDB's message.
func (e *execution) failure(message string) error {
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	return errorOf(message)
}

// errorOf turns a message of DuckDB into an error. The prefix of the message is the only thing
// that tells its kind, since some calls of the C API return nothing else.
func errorOf(message string) error {
	message, _, _ = strings.Cut(message, "\n\nLINE ") // DuckDB's excerpt would show the rewritten SQL, not the user's.
	kind := connector.ErrInvalid
	if strings.HasPrefix(message, "Out of Memory Error") {
		kind = connector.ErrLimit
	}
	return connector.Errorf(kind, "%s", strings.TrimSpace(message))
}

// prepare binds one statement, which the caller destroys. It fails if sql has several statements.
func (d *DB) prepare(e *execution, sql string) (s api.PreparedStatement, err error) {
	var statements api.ExtractedStatements
	defer api.DestroyExtracted(&statements)
	switch n := api.ExtractStatements(d.conn, sql, &statements); {
	case n == 0:
		return s, e.failure(api.ExtractStatementsError(statements))
	case n > 1:
		return s, errorOf("a program is one statement")
	case api.PrepareExtractedStatement(d.conn, statements, 0, &s) != api.StateSuccess:
		defer api.DestroyPrepare(&s)
		return api.PreparedStatement{}, e.failure(api.PrepareError(s))
	}
	return s, nil
}

// Exec runs a trusted statement, and binds args to its placeholders as strings.
func (d *DB) Exec(ctx context.Context, sql string, args ...string) error {
	return d.run(ctx, sql, args, func(api.Result) {})
}

// Modify runs an INSERT, an UPDATE or a DELETE, and returns how many rows it changed.
func (d *DB) Modify(ctx context.Context, sql string) (changed int64, err error) {
	err = d.run(ctx, sql, nil, func(result api.Result) { changed = int64(api.RowsChanged(&result)) })
	return changed, err
}

// Text is like Exec, for a query whose result is one VARCHAR. It returns "" for NULL or no rows.
func (d *DB) Text(ctx context.Context, sql string, args ...string) (text string, err error) {
	err = d.run(ctx, sql, args, func(result api.Result) {
		if chunk := api.FetchChunk(result); chunk.Ptr != nil {
			defer api.DestroyDataChunk(&chunk)
			if v := api.DataChunkGetVector(chunk, 0); isValid(validityOf(v), 0) {
				text = string(dataOf[vectorString](v, 1)[0].bytes())
			}
		}
	})
	return text, err
}

// run executes a statement, and passes its result to use.
func (d *DB) run(ctx context.Context, sql string, args []string, use func(api.Result)) error {
	e, end := d.begin(ctx)
	defer end()
	s, err := d.prepare(e, sql)
	if err != nil {
		return err
	}
	defer api.DestroyPrepare(&s)
	for i, arg := range args {
		if api.BindVarcharLength(s, api.IdxT(i+1), arg, api.IdxT(len(arg))) != api.StateSuccess {
			return connector.Errorf(connector.ErrInvalid, "%.40q is not UTF-8 text", arg)
		}
	}
	var result api.Result
	defer api.DestroyResult(&result)
	if api.ExecutePrepared(s, &result) != api.StateSuccess {
		return e.failure(api.ResultError(&result))
	}
	use(result)
	return nil
}
