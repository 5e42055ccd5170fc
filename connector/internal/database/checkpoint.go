package database

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Checkpoints is the name of the table that stores the checkpoints of a schema's tables. Each checkpoint is
// split into parts, one for each row. The checkpoint with the highest generation is the current one, provided
// that it has the table's ID.
const Checkpoints = "_berth_checkpoints"

var checkpointColumns = connector.Columns{
	{Name: "table_name", Type: connector.String}, {Name: "generation", Type: connector.Int64}, {Name: "part", Type: connector.Int64},
	{Name: "item", Type: connector.String}, {Name: "brand", Type: connector.String}, {Name: "content", Type: connector.Bytes},
}

// checkpointPartBytes returns the size of one part. The part has to fit in a statement, where it takes twice
// its size as hexadecimal.
func (d Dialect) checkpointPartBytes() int {
	const usual, restOfStatement = 256 << 10, 2 << 10
	if d.MaxStatement == 0 {
		return usual
	}
	return min(usual, max(d.MaxStatement-restOfStatement, restOfStatement)/2)
}

var _ effects.Checkpointer = (*Conn)(nil)

// Checkpoint implements [effects.Checkpointer]. It takes the table's lock, so if a commit lost its connection,
// Checkpoint waits until the server has ended that transaction.
func (c *Conn) Checkpoint(ctx context.Context, table string) (cp effects.Checkpoint, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if c.claims.Load() == 0 || c.opts.CachedCheckpoint == nil || ctx.Err() != nil || c.open.Err() != nil {
		return c.fetchCheckpoint(ctx, table)
	}
	return c.opts.CachedCheckpoint(table, func() (effects.Checkpoint, error) { return c.fetchCheckpoint(ctx, table) })
}

func (c *Conn) fetchCheckpoint(ctx context.Context, table string) (cp effects.Checkpoint, err error) {
	err = c.withSession(ctx, Recovering, func(s Session) error {
		name, err := s.Dialect().parseSourceName(table)
		if err != nil {
			return err
		}
		if err := s.Lock(ctx, name); err != nil {
			return err
		}
		st, err := readTableState(ctx, s, name)
		if cp.Version = c.origin(s.Dialect(), st).Version; err != nil || st.table == nil {
			return err
		}
		cp.Columns, cp.NarrowTypes = typesOf(readable(st.table.Columns)), narrowTypes(s, st.table)
		if cp.UniqueKeys, err = c.uniqueKeys(ctx, s, st.table); err != nil {
			return err
		}
		if found, err := s.Catalog().Has(ctx, Name{st.table.Schema, Checkpoints}); !found {
			return err
		}
		cp.Text, cp.Replaced, err = readCheckpoint(ctx, s, st.table, internalRowsOf(s, Checkpoints, st.name))
		if err == nil && cp.Text == "" && s.Dialect().LowerCaseNames {
			cp.Text, cp.Replaced, err = readCheckpoint(ctx, s, st.table, checkpointsInAnyCase(s, st.table))
		}
		if err == nil && cp.Text == "" {
			cp.Remedy, err = adviceOnLostTableID(ctx, s, st.table)
		}
		return err
	})
	return cp, err
}

// uniqueKeys returns the value of [effects.Checkpoint.UniqueKeys].
func (c *Conn) uniqueKeys(ctx context.Context, s Session, t *Table) (keys [][]string, _ error) {
	if t.ReadOnly != "" {
		return nil, nil
	}
	traits, err := s.Catalog().Traits(ctx, t)
	for _, key := range slices.Concat([][]string{c.keyOf(s.Dialect(), t), t.Key}, traits.Unique) {
		isListed := slices.ContainsFunc(keys, func(listed []string) bool { return sameSet(listed, key) })
		if len(key) > 0 && !isListed && hasAll(namesOf(t.Columns), key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// checkpointsInAnyCase returns the FROM and WHERE clauses for a table's checkpoints, ignoring the case of its
// name. On a server that stores names in lower case, a checkpoint may have another case: after a move from
// another server, or if it was written in format 1.
func checkpointsInAnyCase(s Session, t *Table) string {
	d := s.Dialect()
	return fmt.Sprintf(` FROM %s WHERE lower("table_name") = %s AND "brand" = %s`, d.Table(Name{t.Schema, Checkpoints}), QuoteText(t.Table), d.tableID(t))
}

// readCheckpoint returns the latest of the checkpoints that the given FROM and WHERE clauses select.
func readCheckpoint(ctx context.Context, s Session, t *Table, candidates string) (_ string, replaced bool, _ error) {
	var text strings.Builder
	query := fmt.Sprintf(`SELECT "part", "content"%s AND "brand" = %s AND "generation" = (SELECT max("generation")%[1]s) ORDER BY "part"`,
		candidates, s.Dialect().tableID(t))
	schema := connector.Columns{checkpointColumns[2], checkpointColumns[5]}.Schema()
	err := eachBatch(ctx, s, query, schema, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			replaced = replaced || batch.Column(0).(*array.Int64).Value(row) == replacedPart
			text.Write(batch.Column(1).(*array.Binary).Value(row))
		}
		return nil
	})
	return text.String(), replaced, err
}

func createCheckpointsTable(ctx context.Context, s Session, name Name) error {
	return createInternalTable(ctx, s, Name{name.Schema, Checkpoints}, checkpointColumns, checkpointColumns[:3].Names())
}

// storeCheckpoint stores a checkpoint as the next generation, and deletes the older ones. An item that defines
// the table keeps the previous generation too, because [Retract] may yet undo the item.
func (cm committer) storeCheckpoint(item string, content io.Reader) error {
	last, err := Text(cm.ctx, cm.session, `SELECT coalesce(max("generation"), 0)`+internalRowsOf(cm.session, Checkpoints, cm.Name))
	if err != nil {
		return err
	}
	generation, err := strconv.Atoi(last)
	if err != nil {
		return err
	}
	partBytes := cm.dialect.checkpointPartBytes()
	buffer := make([]byte, min(cm.Checkpoint, partBytes))
	for done := 0; done < cm.Checkpoint; done += partBytes {
		part := buffer[:min(cm.Checkpoint-done, partBytes)]
		if _, err := io.ReadFull(content, part); err != nil {
			return err
		}
		if err := cm.insertCheckpointPart(item, generation+1, done/partBytes, part); err != nil {
			return err
		}
	}
	if cm.Define != nil {
		generation--
	}
	if generation < 1 {
		return nil
	}
	return cm.exec(`DELETE%s AND "generation" <= %d`, internalRowsOf(cm.session, Checkpoints, cm.Name), generation)
}

func (cm committer) insertCheckpointPart(item string, generation, part int, content []byte) error {
	bytes, err := cm.dialect.Column(checkpointColumns[5], nil)
	if err != nil {
		return err
	}
	return cm.exec("INSERT INTO %s (%s) VALUES (%s, %d, %d, %s, %s, %s)", cm.dialect.Table(Name{cm.Name.Schema, Checkpoints}), List(checkpointColumns.Names(), Quote),
		QuoteText(cm.Name.Table), generation, part, QuoteText(item), cm.dialect.tableID(cm.table), fmt.Sprintf(bytes.Literal, fmt.Sprintf("'%x'", content)))
}

// replacedPart is the number of the empty part that stands for [effects.Checkpoint.Replaced].
const replacedPart = -1

// markReplaced adds the replacedPart to the table's checkpoint, if it has one. It does nothing for a user who
// cannot see the checkpoints table, so that such a user can still replace rows.
func (cm committer) markReplaced(item string) error {
	if visible, err := seesCheckpoints(cm.ctx, cm.session, cm.Name.Schema); !visible {
		return err
	}
	first, err := Texts(cm.ctx, cm.session, 2, `SELECT "generation", "part"`+internalRowsOf(cm.session, Checkpoints, cm.Name)+` ORDER BY "generation" DESC, "part" LIMIT 1`)
	if len(first) == 0 || first[0][1] == strconv.Itoa(replacedPart) {
		return err
	}
	generation, err := strconv.Atoi(first[0][0])
	if err != nil {
		return err
	}
	return cm.insertCheckpointPart(item, generation, replacedPart, nil)
}

// seesCheckpoints reports whether a schema has a checkpoints table on which the user has any privilege.
func seesCheckpoints(ctx context.Context, s Session, schema string) (bool, error) {
	if found, err := s.Catalog().Has(ctx, Name{schema, Checkpoints}); !found {
		return false, err
	}
	visible, err := Text(ctx, s, "SELECT 1 FROM information_schema.tables WHERE table_schema = "+QuoteText(schema)+" AND table_name = "+QuoteText(Checkpoints))
	return visible != "", err
}

// ForgetCheckpoint deletes the checkpoint of a table that has been dropped, if the user can see that it has one.
func ForgetCheckpoint(ctx context.Context, s Session, name Name) error {
	if visible, err := seesCheckpoints(ctx, s, name.Schema); !visible {
		return err
	}
	rows := internalRowsOf(s, Checkpoints, name)
	if found, err := Text(ctx, s, "SELECT 1"+rows+" LIMIT 1"); found == "" {
		return err
	}
	return s.Exec(ctx, "DELETE"+rows)
}
