// Package duck runs queries on an embedded DuckDB that can reach nothing but the
// tables and functions that it has or is given, and trades Arrow arrays for its vectors.
//
// It uses DuckDB's C API, since database/sql neither streams nor moves whole vectors.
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

// A DB is one connection to a database. Its methods must not overlap.
type DB struct {
	db      api.Database
	conn    api.Connection
	spill   string // the folder for what does not fit in memory
	threads int
	isFile  bool

	jsonCasts map[connector.Type]bool // the nested types that addJSONCasts has seen

	// current is the statement that callbacks work for.
	current atomic.Pointer[execution]
}

// An execution is the running of one statement. A callback that fails cancels it
// with its error, which therefore comes out as itself, not as DuckDB's text.
type execution struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// Open starts a database in memory. A memory limit of 0 leaves DuckDB's, which is most of the machine's.
func Open(threads int, memoryLimit int64) (_ *DB, err error) {
	d := &DB{threads: threads}
	d.spill, _ = os.MkdirTemp("", "berth-sql-") // With none, only a query that outgrows memory fails.
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	settings := [][2]string{{"threads", strconv.Itoa(threads)}, {"temp_directory", d.spill}}
	if memoryLimit != 0 {
		settings = append(settings, [2]string{"memory_limit", strconv.FormatInt(memoryLimit, 10) + "B"})
	}
	err = d.start(settings, func(config api.Config, message *string) api.State { return api.OpenExt("", &d.db, config, message) })
	if err != nil {
		return nil, err
	}
	return d, d.addInstantCast()
}

// fileVersion is the oldest DuckDB that can open a file that is made here. The
// default would shut out every client before 2.0.
const fileVersion = "v1.0.0"

// OpenFile connects to the database in a file, which it makes if there is none. Two
// instances in a process would damage it, so all who open it must share a cache.
func OpenFile(cache api.InstanceCache, path string) (*DB, error) { return openFile(cache, path) }

// OpenFileReadOnly is [OpenFile] for a file that exists and is only read. It fails
// while this process has the file open for writing, and the other way round.
func OpenFileReadOnly(cache api.InstanceCache, path string) (*DB, error) {
	return openFile(cache, path, [2]string{"access_mode", "READ_ONLY"})
}

func openFile(cache api.InstanceCache, path string, settings ...[2]string) (*DB, error) {
	d := &DB{isFile: true}
	err := d.start(append(settings, [2]string{"storage_compatibility_version", fileVersion}), func(config api.Config, message *string) api.State {
		return api.GetOrCreateFromCache(cache, path, &d.db, config, message)
	})
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// sealed keeps DuckDB from extensions, and from any file but its own.
var sealed = [][2]string{
	{"autoinstall_known_extensions", "false"}, {"autoload_known_extensions", "false"},
	{"allow_community_extensions", "false"}, {"allow_persistent_secrets", "false"}, {"enable_external_access", "false"},
}

func (d *DB) start(settings [][2]string, open func(api.Config, *string) api.State) error {
	var config api.Config
	api.CreateConfig(&config)
	defer api.DestroyConfig(&config)
	for _, s := range append(settings, sealed...) {
		if api.SetConfig(config, s[0], s[1]) != api.StateSuccess {
			return connector.Errorf(connector.ErrInvalid, "DuckDB does not take %s = %s", s[0], s[1])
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
	os.RemoveAll(d.spill)
}

// begin makes ctx that of the callbacks, and lets it interrupt DuckDB, until end is called.
func (d *DB) begin(ctx context.Context) (_ *execution, end func()) {
	if d.isFile {
		atWork.RLock()
	}
	e := new(execution)
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	d.current.Store(e)
	ended, watched := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(e.ctx, func() {
		defer close(watched)
		for { // DuckDB forgets an interrupt that comes before a statement has started.
			api.Interrupt(d.conn)
			select {
			case <-ended:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	return e, sync.OnceFunc(func() {
		if close(ended); !stop() {
			<-watched
		}
		if e.cancel(nil); d.isFile {
			atWork.RUnlock()
		}
	})
}

// failure returns why a statement has failed, given DuckDB's message.
func (e *execution) failure(message string) error {
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	return errorOf(message)
}

func errorOf(message string) error {
	message, _, _ = strings.Cut(message, "\n\nLINE ") // That would quote the rewritten program.
	kind := connector.ErrInvalid
	if strings.HasPrefix(message, "Out of Memory Error") {
		kind = connector.ErrLimit
	}
	return connector.Errorf(kind, "%s", strings.TrimSpace(message))
}

// prepare binds one statement, which the caller destroys. It refuses several.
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

// Exec runs a statement of our own, with texts for its placeholders.
func (d *DB) Exec(ctx context.Context, sql string, args ...string) error {
	return d.run(ctx, sql, args, func(api.Result) {})
}

// Modify is Exec for an INSERT, an UPDATE or a DELETE. It returns how many rows were changed.
func (d *DB) Modify(ctx context.Context, sql string) (changed int64, err error) {
	err = d.run(ctx, sql, nil, func(result api.Result) { changed = int64(api.RowsChanged(&result)) })
	return changed, err
}

// Text is Exec for a query whose result is one VARCHAR.
func (d *DB) Text(ctx context.Context, sql string, args ...string) (text string, err error) {
	err = d.run(ctx, sql, args, func(result api.Result) {
		if chunk := api.FetchChunk(result); chunk.Ptr != nil {
			defer api.DestroyDataChunk(&chunk)
			if v := api.DataChunkGetVector(chunk, 0); isValid(validityOf(v), 0) {
				text = string(dataOf[cell](v, 1)[0].bytes())
			}
		}
	})
	return text, err
}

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
