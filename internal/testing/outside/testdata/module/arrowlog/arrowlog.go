// Package arrowlog is a connector that uses only Berth's public packages. A table is a log of
// Arrow IPC files in one directory, named TABLE.0, TABLE.1 and so on. Its version is the
// number of those files, and its one effect, AppendRows, adds the next.
package arrowlog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// Config is the connection's entry in berth.json.
type Config struct {
	Dir    string           `json:"dir"` // must exist
	Tables map[string]Table `json:"tables"`
}

// A Table declares a log. Its key is listed, but not enforced.
type Table struct {
	Columns connector.Columns `json:"columns"`
	Key     []string          `json:"key"`
}

func init() {
	connector.Register("arrowlog", func(settings connector.Settings) (connector.Connector, error) {
		var config Config
		if err := settings.Decode(&config); err != nil {
			return nil, err
		}
		config.Dir = settings.Path(config.Dir)
		return Open(settings.Name, config), nil
	})
}

// Conn reads through its logs, and gets Preview, Apply and the rest from the outbox.
type Conn struct {
	logs
	*outbox.Outbox[int]
}

// Open returns a connection with the given name.
func Open(name string, config Config) *Conn {
	options := outbox.Options{Connection: name, Dir: filepath.Join(config.Dir, ".berth")}
	return &Conn{logs(config), outbox.New(target{logs(config)}, options)}
}

// A target is the [outbox.Target]. A job's state is the number of the file that it adds.
type target struct{ logs }

func (t target) Prepare(_ context.Context, effect effects.Effect, stage io.Writer) (item effects.Item, next int, err error) {
	e, ok := effect.(effects.AppendRows)
	if !ok {
		return item, 0, connector.Errorf(connector.ErrUnsupported, "a log does not take %s", effect.Kind())
	}
	if err := effects.Validate(e); err != nil {
		return item, 0, err
	}
	table, ok := t.Tables[e.Table]
	if !ok {
		return item, 0, errNoTable(e.Table)
	}
	files, err := t.list(e.Table)
	if err != nil {
		return item, 0, err
	}
	if e.IfVersion != "" && e.IfVersion != strconv.Itoa(len(files)) {
		return item, 0, connector.Errorf(connector.ErrConflict, "%q has changed since it was read", e.Table)
	}
	rows, err := formats.Cast(e.Rows, table.Columns.Schema())
	if err != nil {
		return item, 0, err
	}
	defer rows.Release()
	w := ipc.NewWriter(stage, ipc.WithSchema(rows.Schema()))
	for err == nil && rows.Next() {
		err = w.Write(rows.RecordBatch())
	}
	return effects.Item{ID: e.ID, Table: e.Table}, len(files), errors.Join(err, rows.Err(), w.Close())
}

// Commit writes a file named by the idempotency key, and links it into the log. The link is
// atomic, and fails if another writer has taken the number.
func (t target) Commit(_ context.Context, job outbox.Job[int]) error {
	file, err := os.Create(filepath.Join(t.Dir, job.IdempotencyKey))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, job.Staged)
	if err = errors.Join(err, file.Sync(), file.Close(), t.syncDir()); err != nil {
		return err
	}
	err = os.Link(file.Name(), t.path(job.Item.Table, job.State))
	if errors.Is(err, fs.ErrExist) {
		return connector.Errorf(connector.ErrConflict, "%q has changed since the preview", job.Item.Table)
	}
	if err = errors.Join(err, t.syncDir()); err != nil {
		return outbox.InDoubt(err)
	}
	return nil
}

// Inspect checks whether the file in the log is the one that this job wrote.
func (t target) Inspect(_ context.Context, job outbox.Job[int]) (effects.Status, string, error) {
	written, writtenErr := os.Stat(filepath.Join(t.Dir, job.IdempotencyKey))
	logged, loggedErr := os.Stat(t.path(job.Item.Table, job.State))
	for _, err := range []error{writtenErr, loggedErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return effects.Unknown, "", err
		}
	}
	if !os.SameFile(written, logged) {
		return effects.Failed, "its file is not in the log", nil
	}
	return effects.Applied, "", t.syncDir()
}

func (t target) syncDir() error {
	dir, err := os.Open(t.Dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
