package local

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/rowdiff"
	"github.com/berthdata/berth/internal/plans"
)

var _ effects.Differ = (*Conn)(nil)

// errDiffStopped ends a Diff whose caller has left the loop.
var errDiffStopped = errors.New("the caller stopped")

// Diff streams the rows that a plan would change, as [effects.Differ] describes. It compares each table
// as it is with the table as the staged files would leave it, and so reads the whole of both. It holds no
// lock while it yields.
func (c *Conn) Diff(ctx context.Context, plan *effects.Plan) iter.Seq2[effects.TableDiff, error] {
	return func(yield func(effects.TableDiff, error) bool) {
		if err := c.diff(ctx, plan, yield); err != nil && !errors.Is(err, errDiffStopped) {
			yield(effects.TableDiff{}, err)
		}
	}
}

func (c *Conn) diff(ctx context.Context, plan *effects.Plan, yield func(effects.TableDiff, error) bool) error {
	if plan == nil {
		return plans.ErrNilPlan
	}
	nameByPath, err := inRun(ctx, c.runner, func(ctx context.Context, _ *run) (map[string]string, error) {
		return c.catalog.namesByPath(ctx)
	})
	if err != nil {
		return err
	}
	for _, item := range plan.Items {
		for _, table := range changedTables(item, nameByPath) {
			err := c.diffTable(ctx, plan, item.ID, table, func(rows *connector.Reader) bool {
				return yield(effects.TableDiff{Item: item.ID, Table: table.displayName(), Rows: rows}, nil)
			})
			if err != nil {
				return wrapError("comparing table", table.displayName(), err)
			}
		}
	}
	return nil
}

// diffTable passes the changes that an item makes to a table to yield, unless the item is applied
// already, or the table exists neither before it nor after it.
func (c *Conn) diffTable(ctx context.Context, plan *effects.Plan, itemID string, table *changedTable, yield func(*connector.Reader) bool) error {
	projection, err := c.journal.Project(ctx, plan, itemID)
	switch {
	case projection == nil:
		return err
	case table.isPurged && table.hasOtherStep:
		return connector.Errorf(connector.ErrUnsupported,
			"the transaction both purges rows and makes other changes, which cannot be shown without the purged rows; put the purge in a plan of its own")
	case table.isPurged:
		return nil
	}
	projected := c.runner.projected(projection)
	before, err := openDiffSide(ctx, c.runner, table, projected.root.isStaged)
	if err != nil {
		return err
	}
	defer before.end()
	after, err := openDiffSide(ctx, projected, table, projected.root.isStaged)
	if err != nil {
		return err
	}
	defer after.end()

	input, readErr := compareSides(ctx, before, after, table)
	// Both sides are now pinned. If the item can still be applied, nobody has changed the table before that.
	if projection, err := c.journal.Project(ctx, plan, itemID); projection == nil {
		return err
	}
	if readErr != nil || input.Before == nil && input.After == nil {
		return readErr
	}
	rows := rowdiff.Compare(ctx, input)
	defer rows.Release()
	if !yield(rows) {
		return errDiffStopped
	}
	return nil
}

// compareSides pins a table on both sides, and says how to compare them.
func compareSides(ctx context.Context, before, after *diffSide, table *changedTable) (input rowdiff.Input, err error) {
	input.Renamed, input.Key = table.newNames(), after.key
	if len(input.Key) == 0 {
		input.Key = table.key
	}
	if input.Before, err = before.version(ctx); err != nil {
		return input, err
	}
	if input.After, err = after.version(ctx); err != nil || input.Before == nil || input.After == nil {
		return input, err
	}

	// If a column is text on one side and inferred on the other, it is compared as it is written.
	// Otherwise the cell 1.10 would seem to change from 1.1.
	for _, old := range input.Before.Schema.Fields() {
		name, isRenamed := input.Renamed[old.Name]
		if !isRenamed {
			name = old.Name
		}
		current, exists := input.After.Schema.FieldsByName(name)
		if exists && isString(old) != isString(current[0]) {
			before.asText = append(before.asText, connector.TypeRequest{Column: old.Name, Type: connector.String})
			after.asText = append(after.asText, connector.TypeRequest{Column: name, Type: connector.String})
		}
	}
	if len(before.asText) == 0 {
		return input, nil
	}
	if input.Before, err = before.version(ctx); err != nil {
		return input, err
	}
	input.After, err = after.version(ctx)
	return input, err
}

func isString(field arrow.Field) bool { return field.Type.ID() == arrow.STRING }

// A diffSide reads a table as it is, or as an item would leave it.
type diffSide struct {
	run    *run
	end    func()
	scan   connector.Scan
	key    []string
	asText []connector.TypeRequest
}

// openDiffSide starts a run in which to read a table. The caller ends it. isStaged tells whether the item changes a path.
//
// The run infers types afresh, because those that the connection remembers need not fit a file that the plan puts in place.
func openDiffSide(ctx context.Context, rn *runner, table *changedTable, isStaged func(path string) bool) (*diffSide, error) {
	r, end, err := rn.beginAfresh(ctx)
	if err != nil {
		return nil, err
	}
	side := &diffSide{run: r, end: end, scan: table.scanByPath()}
	if table.name == "" {
		return side, nil
	}
	// Another connection may have previewed the plan. This one may lack the name, or use it for other files.
	declared, err := r.pinDeclaration(ctx, table.name)
	if err != nil {
		if errors.Is(err, connector.ErrNotFound) {
			return side, nil
		}
		end()
		return nil, err
	}
	if isStaged(declared.Path) || !isStaged(table.path) {
		side.scan, side.key = connector.Scan{Source: table.name}, declared.Key
	}
	return side, nil
}

// version returns the table's rows, or nil if the table does not exist on this side.
func (s *diffSide) version(ctx context.Context) (*rowdiff.Version, error) {
	rows, err := s.read(ctx)
	parseErr, isParseErr := errors.AsType[*connector.ParseError](err)
	if errors.Is(err, connector.ErrNotFound) || isParseErr && parseErr.Problem == connector.EmptyFile {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer rows.Release()
	return &rowdiff.Version{Schema: rows.Schema(), Read: s.read}, nil
}

func (s *diffSide) read(ctx context.Context) (array.RecordReader, error) {
	rows, err := s.run.Read(ctx, s.scan)
	if err != nil {
		return nil, err
	}
	if err := connector.RequestTypes(rows, s.asText...); err != nil {
		rows.Release()
		return nil, err
	}
	return rows, nil
}
