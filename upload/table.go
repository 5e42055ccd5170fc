package upload

import (
	"context"
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
)

// tableTypes are the types in which an upload is read.
type tableTypes struct {
	columns connector.Columns

	// declared names the columns whose type the user chose. In any other column of numbers, a code such
	// as 007 is refused, as it is by an effect.
	declared []string
}

// typesOf returns the types of a table. If it has no rows yet, those are the types that it declares.
func typesOf(ctx context.Context, run connector.Run, table string) (tableTypes, error) {
	var config filescan.TableConfig
	files, hasFiles := innermost(run).(*filescan.Run)
	if hasFiles {
		var err error
		if config, err = files.DeclaredTable(ctx, table); err != nil {
			return tableTypes{}, err
		}
	}
	types := tableTypes{columns: config.Columns, declared: config.Columns.Names()}
	description, err := run.Describe(ctx, connector.Scan{Source: table})
	if hasNoContent(err) && (hasFiles || isDeclaredInDatabase(ctx, run, table)) {
		return types, nil
	} else if err != nil {
		return tableTypes{}, err
	}
	if types.columns, err = connector.ColumnsOf(description.Schema); err != nil {
		return tableTypes{}, err
	}
	// A key that only seems to hold fractions is read as text, so that 1.10 does not find the row of 1.1.
	inferredColumns := inferred.Columns(description.Schema)
	for i, column := range types.columns {
		if _, isInferred := inferredColumns[column.Name]; isInferred && slices.Contains(config.Key, column.Name) && plans.HasFraction(column.Type) {
			types.columns[i].Type = connector.String
		}
	}
	return types, nil
}

func isDeclaredInDatabase(ctx context.Context, run connector.Run, table string) bool {
	database, ok := innermost(run).(interface {
		Declares(ctx context.Context, table string) bool
	})
	return ok && database.Declares(ctx, table)
}

// hasNoContent reports whether an error says that a table does not exist, or that its file is empty.
func hasNoContent(err error) bool {
	parseErr, isParseErr := errors.AsType[*connector.ParseError](err)
	return errors.Is(err, connector.ErrNotFound) || isParseErr && parseErr.Problem == connector.EmptyFile
}

// optionsOf returns the options of a Run, or the defaults if its connector does not tell them.
func optionsOf(run connector.Run) connector.RunOptions {
	if configured, ok := innermost(run).(interface{ RunOptions() connector.RunOptions }); ok {
		return configured.RunOptions()
	}
	return connector.RunOptions{}
}

// innermost returns the connector's own Run, from inside a wrapper such as that of effects.Do.
func innermost(run connector.Run) connector.Run {
	if wrapper, ok := run.(interface{ Unwrap() connector.Run }); ok {
		return innermost(wrapper.Unwrap())
	}
	return run
}
