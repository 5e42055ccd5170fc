package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A destination is the connection that a load writes to.
type destination struct {
	effects.Checkpointer
	logTable string // the name of the load's log; a run claims this name to keep other runs out
}

// effectIDPrefix begins the ID of each effect of the load. A later run finds leftover plans by it.
func (d destination) effectIDPrefix() string { return "load " + d.logTable + " " }

// A checkpointHeader begins the checkpoint of each table that a load writes.
type checkpointHeader struct {
	Format int `json:"ingest"`
}

// checkpointFormat is the version of the load state that is written, and the highest that is read.
// In format 1, each entry of the log loaded a whole file.
const checkpointFormat = 2

// readCheckpoint returns the checkpoint of a table, and whether a load wrote it. If one did, it also
// decodes the checkpoint's text.
func readCheckpoint[T any](ctx context.Context, d destination, table string, into *T) (_ effects.Checkpoint, writtenByLoad bool, _ error) {
	c, err := d.Checkpoint(ctx, table)
	var h checkpointHeader
	if err != nil {
		return c, false, err
	}
	if isJSON := json.Unmarshal([]byte(c.Text), &h) == nil; !isJSON || h.Format == 0 {
		return c, false, nil // The checkpoint is empty, or another program wrote it.
	}
	if h.Format > checkpointFormat {
		return c, true, connector.Errorf(connector.ErrUnsupported, "the table %s was loaded by a later version of Berth; upgrade Berth to load it", table)
	}
	return c, true, json.Unmarshal([]byte(c.Text), into)
}

// readSideCheckpoint is readCheckpoint for the log or the rejects table, whose rows have the type Row.
// It refuses a table of that name that belongs to someone else. It recognizes by its columns a
// table that has only lost its checkpoint.
func readSideCheckpoint[Row, T any](ctx context.Context, d destination, table string, into *T) (effects.Checkpoint, error) {
	c, writtenByLoad, err := readCheckpoint(ctx, d, table, into)
	if err != nil || writtenByLoad || c.Columns == nil {
		return c, err
	}
	noRows := connector.FromSlice([]Row{})
	defer noRows.Release()
	fields := noRows.Schema().Fields()
	if table == d.logTable && len(c.Columns) == logColumnsV1 {
		fields = fields[:logColumnsV1]
	} else if table != d.logTable && len(c.Columns) == rejectColumnsV1 {
		fields = fields[:rejectColumnsV1]
	}
	if !slices.EqualFunc(c.Columns, fields, func(c connector.Column, f arrow.Field) bool { return c.Name == f.Name }) {
		err = connector.Errorf(connector.ErrExists, "the load needs the name %s, but a table that no load made already has it; "+
			`rename that table, or set "table" to another name`, table)
	}
	return c, err
}

// previewRows previews a change of rows that also sets the table's checkpoint.
func previewRows[T any](ctx context.Context, d destination, change effects.ReplaceRows, checkpoint T) (*effects.Plan, error) {
	text, err := json.Marshal(checkpoint)
	if err != nil {
		return nil, err
	}
	change.ID, change.Checkpoint, change.NoSamples = d.effectIDPrefix()+change.Table, string(text), true
	return d.Preview(ctx, change)
}

// replaceRows previews and applies a change of rows that also sets the table's checkpoint.
func replaceRows[T any](ctx context.Context, d destination, change effects.ReplaceRows, checkpoint T) error {
	plan, err := previewRows(ctx, d, change, checkpoint)
	if err == nil {
		_, err = apply(ctx, d, plan)
	}
	return err
}

// apply applies a plan, and discards it whatever the outcome.
func apply(ctx context.Context, conn effects.Applier, plan *effects.Plan) ([]effects.Outcome, error) {
	defer discard(ctx, conn, plan)
	return conn.Apply(ctx, plan)
}

// discard frees a plan, and ignores a failure to do so: a later run frees the plan, or the plan expires.
func discard(ctx context.Context, conn effects.Applier, plan *effects.Plan) {
	_ = conn.Discard(withoutAudit(context.WithoutCancel(ctx)), plan)
}

// withoutAudit returns the context for a Discard that only cleans up. With an audit it would be a rejection.
func withoutAudit(ctx context.Context) context.Context {
	return effects.WithAudit(ctx, effects.Audit{})
}

// recoverPlans reconciles what a killed run has left on a connection, which also waits for a commit
// that is still under way. It then discards the plans whose items have IDs that begin with idPrefix.
func recoverPlans(ctx context.Context, conn effects.Applier, idPrefix string) error {
	outcomes, err := conn.Reconcile(ctx)
	for _, o := range outcomes {
		if strings.HasPrefix(o.Item, idPrefix) {
			discardErr := conn.Discard(withoutAudit(ctx), &effects.Plan{ID: o.Plan})
			if !errors.Is(discardErr, connector.ErrConflict) {
				err = cmp.Or(err, discardErr)
			}
		}
	}
	return err
}

// scan reads some columns of the rows that match a filter. A nil filter means all rows, and no columns
// means all columns. The caller must call end when it is done with the rows.
func (d destination) scan(ctx context.Context, table string, where connector.Filter, columns ...string) (rows *connector.Reader, end func(), err error) {
	run, err := d.Begin(ctx, connector.RunOptions{Sources: []string{}})
	if err != nil {
		return nil, nil, err
	}
	if rows, err = run.Read(ctx, connector.Scan{Source: table, Where: where, Columns: columns, Nested: true}); err != nil {
		run.Close()
		return nil, nil, err
	}
	return rows, func() { rows.Release(); run.Close() }, nil
}

// sanitize replaces invalid UTF-8 and NUL bytes, which some destinations cannot store.
func sanitize(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
