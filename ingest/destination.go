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
	logTable string // the name of the load's log, which is also that of its claim
}

// item is what the IDs of the load's effects begin with.
func (d destination) effectIDPrefix() string { return "load " + d.logTable + " " }

// A header begins the checkpoint of each table that a load writes.
type checkpointHeader struct {
	Format int `json:"ingest"`
}

// checkpointFormat is the version that is written, and the highest that is read. In format 1,
// each entry of the log loaded a whole file.
const checkpointFormat = 2

// readCheckpoint decodes that of a table, and tells whether a load wrote it.
func readCheckpoint[T any](ctx context.Context, d destination, table string, into *T) (_ effects.Checkpoint, own bool, _ error) {
	c, err := d.Checkpoint(ctx, table)
	var h checkpointHeader
	if err != nil || json.Unmarshal([]byte(c.Text), &h) != nil || h.Format == 0 {
		return c, false, err
	} else if h.Format > checkpointFormat {
		return c, true, connector.Errorf(connector.ErrUnsupported, "the table %s was loaded by a later version of Berth", table)
	}
	return c, true, json.Unmarshal([]byte(c.Text), into)
}

// sideTable is readCheckpoint for the log or the rejects. It refuses another's table,
// and knows by its columns one that has only lost its checkpoint.
func readSideCheckpoint[Row, T any](ctx context.Context, d destination, table string, into *T) (effects.Checkpoint, error) {
	c, own, err := readCheckpoint(ctx, d, table, into)
	if err != nil || own || c.Columns == nil {
		return c, err
	}
	none := connector.FromSlice([]Row{})
	defer none.Release()
	fields := none.Schema().Fields()
	if table == d.logTable && len(c.Columns) == logColumnsV1 {
		fields = fields[:logColumnsV1]
	} else if table != d.logTable && len(c.Columns) == rejectColumnsV1 {
		fields = fields[:rejectColumnsV1]
	}
	if !slices.EqualFunc(c.Columns, fields, func(c connector.Column, f arrow.Field) bool { return c.Name == f.Name }) {
		err = connector.Errorf(connector.ErrExists, "the load needs the name %s, which a table has that no load made", table)
	}
	return c, err
}

// preview prepares a change that leaves a table with a checkpoint.
func preview[T any](ctx context.Context, d destination, change effects.ReplaceRows, checkpoint T) (*effects.Plan, error) {
	text, err := json.Marshal(checkpoint)
	if err != nil {
		return nil, err
	}
	change.ID, change.Checkpoint, change.NoSamples = d.effectIDPrefix()+change.Table, string(text), true
	return d.Preview(ctx, change)
}

func replaceRows[T any](ctx context.Context, d destination, change effects.ReplaceRows, checkpoint T) error {
	plan, err := preview(ctx, d, change, checkpoint)
	if err == nil {
		_, err = apply(ctx, d, plan)
	}
	return err
}

func apply(ctx context.Context, conn effects.Applier, plan *effects.Plan) ([]effects.Outcome, error) {
	defer discard(ctx, conn, plan)
	return conn.Apply(ctx, plan)
}

// discard frees a plan if it can. One that stays is tidied by a later run, or expires.
func discard(ctx context.Context, conn effects.Applier, plan *effects.Plan) {
	_ = conn.Discard(context.WithoutCancel(ctx), plan)
}

// tidy settles what a killed run has left on a connection, and frees the plans whose
// items' IDs begin with item. Settling waits for a commit that is still under way.
func recoverPlans(ctx context.Context, conn effects.Applier, item string) error {
	outcomes, err := conn.Reconcile(ctx)
	for _, o := range outcomes {
		if strings.HasPrefix(o.Item, item) {
			if failure := conn.Discard(ctx, &effects.Plan{ID: o.Plan}); !errors.Is(failure, connector.ErrConflict) {
				err = cmp.Or(err, failure)
			}
		}
	}
	return err
}

// scan reads some rows of a table. It is valid until end is called.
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

// storable returns text that every destination can hold.
func sanitize(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
