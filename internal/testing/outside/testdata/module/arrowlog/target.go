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
)

// Prepare stages the rows. The state that it hands to Commit is the number of the file to add.
func (l logs) Prepare(_ context.Context, effect effects.Effect, stage io.Writer) (item effects.Item, next int, err error) {
	e, ok := effect.(effects.AppendRows)
	if !ok {
		return item, 0, connector.Errorf(connector.ErrUnsupported, "a log does not take %s", effect.Kind())
	}
	if err := effects.Validate(e); err != nil {
		return item, 0, err
	}
	if _, ok := l.Tables[e.Table]; !ok {
		return item, 0, connector.Errorf(connector.ErrNotFound, "there is no table %q", e.Table)
	}
	table, err := l.pin(e.Table)
	if err != nil {
		return item, 0, err
	}
	current := connector.Origin{Connection: l.name, Resource: e.Table, Version: table.Version}
	if err := outbox.CheckVersion(current, e.IfVersion, e.Rows); err != nil {
		return item, 0, err
	}
	rows, err := outbox.ConvertRows(e.Rows, l.Tables[e.Table].Columns)
	if err != nil {
		return item, 0, err
	}
	defer rows.Release()
	w := ipc.NewWriter(stage, ipc.WithSchema(rows.Schema()))
	for err == nil && rows.Next() {
		err = w.Write(rows.RecordBatch())
	}
	next, _ = strconv.Atoi(table.Version)
	return effects.Item{ID: e.ID, Table: e.Table}, next, errors.Join(err, rows.Err(), w.Close())
}

// Commit writes a file named by the idempotency key, and links it into the log. The link is
// atomic, and fails if another writer has taken the number.
func (l logs) Commit(_ context.Context, job outbox.Job[int]) error {
	file, err := os.Create(filepath.Join(l.Dir, job.IdempotencyKey))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, job.Staged)
	if err = errors.Join(err, file.Sync(), file.Close(), l.syncDir()); err != nil {
		return err
	}
	err = os.Link(file.Name(), l.path(job.Item.Table, job.State))
	if errors.Is(err, fs.ErrExist) {
		return connector.Errorf(connector.ErrConflict, "%q has changed since the preview", job.Item.Table)
	}
	if err = errors.Join(err, l.syncDir()); err != nil {
		return outbox.InDoubt(err)
	}
	return nil
}

// Inspect checks whether the file in the log is the one that this job wrote.
func (l logs) Inspect(_ context.Context, job outbox.Job[int]) (effects.Status, string, error) {
	written, writtenErr := os.Stat(filepath.Join(l.Dir, job.IdempotencyKey))
	logged, loggedErr := os.Stat(l.path(job.Item.Table, job.State))
	for _, err := range []error{writtenErr, loggedErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return effects.Unknown, "", err
		}
	}
	if !os.SameFile(written, logged) {
		return effects.Failed, "its file is not in the log", nil
	}
	return effects.Applied, "", l.syncDir()
}

func (l logs) syncDir() error {
	dir, err := os.Open(l.Dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
