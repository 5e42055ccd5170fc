package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A Task is a Go function that INFER can call. [NewTask] makes one.
type Task struct {
	run        duck.Function
	resultType func() (arrow.DataType, error)
}

// NewTask returns a Task that calls f once for each row, on several goroutines at once.
//
// The columns of INPUT are mapped to In as by [connector.Rows], and Out is mapped to a value
// as by [connector.FromSlice]. INFER adds a struct to each row. If f succeeds, the struct's
// outcome is 'ok' and its value is what f returned. If f fails, its outcome is 'error' and
// its error is the message.
func NewTask[In, Out any](f func(context.Context, In) (Out, error)) Task {
	return Task{
		run: func(ctx context.Context, in arrow.Array) (arrow.Array, error) { return runTask(ctx, f, in) },
		resultType: func() (arrow.DataType, error) {
			empty, err := taskResults[Out](nil, nil)
			if err != nil {
				return nil, err
			}
			defer empty.Release()
			return empty.DataType(), nil
		},
	}
}

// registerTask makes the named task callable as a SQL function.
func registerTask(db *duck.DB, function, name string, tasks map[string]Task) error {
	task := tasks[name]
	if task.run == nil {
		known := slices.Sorted(maps.Keys(tasks))
		return connector.Errorf(connector.ErrNotFound, "INFER calls the task %q, which the host has not registered%s", name, suggest.Hint(name, known))
	}
	resultType, err := task.resultType()
	if err != nil {
		return fmt.Errorf("task %q: %w", name, err)
	}
	return db.AddFunction(function, resultType, task.run)
}

// A taskStatus says whether a task succeeded on one row.
type taskStatus struct {
	Outcome string
	Error   *string
}

// runTask calls f for each struct in an array, and returns the results as [taskResults] builds them.
func runTask[In, Out any](ctx context.Context, f func(context.Context, In) (Out, error), in arrow.Array) (arrow.Array, error) {
	batch := array.RecordFromStructArray(in.(*array.Struct), nil)
	defer batch.Release()
	rows, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	if err != nil {
		return nil, err
	}
	var values []Out
	var statuses []taskStatus
	for row, err := range connector.Rows[In](rows) {
		if err != nil {
			return nil, fmt.Errorf("the INPUT of INFER: %w", err)
		}
		value, err := f(ctx, row)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			statuses = append(statuses, taskStatus{Outcome: "error", Error: new(err.Error())})
		default:
			values = append(values, value)
			statuses = append(statuses, taskStatus{Outcome: "ok"})
		}
	}
	return taskResults(values, statuses)
}

// taskResults returns an array with the struct {outcome, value, error} for each status.
// values has one element for each status that is a success.
func taskResults[Out any](values []Out, statuses []taskStatus) (arrow.Array, error) {
	statusStructs, err := toStructArray(statuses)
	if err != nil {
		return nil, err
	}
	defer statusStructs.Release()
	valueStructs, err := toStructArray(values)
	if err != nil {
		return nil, err
	}
	defer valueStructs.Release()
	var successes arrow.Array = valueStructs
	if isWrappedScalar[Out](valueStructs) {
		successes = valueStructs.Field(0)
	}
	// Spread the values over the rows. The index -1 makes a NULL for a row that failed.
	indices, next := make([]int32, len(statuses)), int32(0)
	for row, status := range statuses {
		indices[row] = -1
		if status.Error == nil {
			indices[row] = next
			next++
		}
	}
	valueByRow := column.Take(memory.DefaultAllocator, successes, indices)
	defer valueByRow.Release()
	outcomes, messages := statusStructs.Field(0), statusStructs.Field(1)
	return array.NewStructArray([]arrow.Array{outcomes, valueByRow, messages}, []string{"outcome", "value", "error"})
}

// isWrappedScalar reports whether [connector.FromSlice] has treated T as a single value, and
// put it in a column named "value". A struct that really has a field named Value does not count.
func isWrappedScalar[T any](structs *array.Struct) bool {
	if fields := structs.DataType().(*arrow.StructType).Fields(); len(fields) != 1 || fields[0].Name != "value" {
		return false
	}
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return true
	}
	_, hasField := t.FieldByName("Value")
	return !hasField
}

// toStructArray converts values to an array with one struct for each.
func toStructArray[T any](values []T) (*array.Struct, error) {
	rows := connector.FromSlice(values)
	defer rows.Release()
	parts := []arrow.Array{column.Nulls(memory.DefaultAllocator, arrow.StructOf(rows.Schema().Fields()...), 0)}
	defer func() { column.Release(parts) }()
	for rows.Next() {
		parts = append(parts, array.RecordToStructArray(rows.RecordBatch()))
	}
	all, err := array.Concatenate(parts, memory.DefaultAllocator)
	if err = cmp.Or(rows.Err(), err); err != nil {
		return nil, err
	}
	return all.(*array.Struct), nil
}
