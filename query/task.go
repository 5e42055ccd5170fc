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
	run     duck.Function
	returns func() (arrow.DataType, error)
}

// NewTask returns a Task that calls f once for each row, on several goroutines at once.
//
// In takes the columns of INPUT as [connector.Rows] maps them, and Out is mapped as
// by [connector.FromSlice]. INFER gives each row a struct: its outcome is 'ok' and its
// value what f returned, or its outcome is 'error' and its error the message.
func NewTask[In, Out any](f func(context.Context, In) (Out, error)) Task {
	return Task{
		run: func(ctx context.Context, in arrow.Array) (arrow.Array, error) { return runTask(ctx, f, in) },
		returns: func() (arrow.DataType, error) {
			none, err := answers[Out](nil, nil)
			if err != nil {
				return nil, err
			}
			defer none.Release()
			return none.DataType(), nil
		},
	}
}

func (p *Program) addTask(function, name string) error {
	task := p.opts.Tasks[name]
	if task.run == nil {
		known := slices.Sorted(maps.Keys(p.opts.Tasks))
		return connector.Errorf(connector.ErrNotFound, "INFER calls the task %q, which the host has not registered%s", name, suggest.Hint(name, known))
	}
	returns, err := task.returns()
	if err != nil {
		return fmt.Errorf("task %q: %w", name, err)
	}
	return p.db.AddFunction(function, returns, task.run)
}

// A verdict is how a task fared on one row.
type verdict struct {
	Outcome string
	Error   *string
}

func runTask[In, Out any](ctx context.Context, f func(context.Context, In) (Out, error), in arrow.Array) (arrow.Array, error) {
	batch := array.RecordFromStructArray(in.(*array.Struct), nil)
	defer batch.Release()
	rows, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	if err != nil {
		return nil, err
	}
	var values []Out
	var verdicts []verdict
	for row, err := range connector.Rows[In](rows) {
		if err != nil {
			return nil, fmt.Errorf("the INPUT of INFER: %w", err)
		}
		switch value, err := f(ctx, row); {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			verdicts = append(verdicts, verdict{"error", new(err.Error())})
		default:
			values, verdicts = append(values, value), append(verdicts, verdict{Outcome: "ok"})
		}
	}
	return answers(values, verdicts)
}

// answers returns a struct for each verdict, given the values of those that are ok.
func answers[Out any](values []Out, verdicts []verdict) (arrow.Array, error) {
	told, err := structsOf(verdicts)
	if err != nil {
		return nil, err
	}
	defer told.Release()
	given, err := structsOf(values)
	if err != nil {
		return nil, err
	}
	defer given.Release()
	var value arrow.Array = given
	if isBare[Out](given) {
		value = given.Field(0)
	}
	places, next := make([]int32, len(verdicts)), int32(0)
	for i, v := range verdicts {
		if places[i] = -1; v.Error == nil {
			places[i], next = next, next+1
		}
	}
	value = column.Take(memory.DefaultAllocator, value, places)
	defer value.Release()
	return array.NewStructArray([]arrow.Array{told.Field(0), value, told.Field(1)}, []string{"outcome", "value", "error"})
}

// isBare tells whether FromSlice has taken a T as the value of one column.
func isBare[T any](structs *array.Struct) bool {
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

// structsOf returns values as one array.
func structsOf[T any](values []T) (*array.Struct, error) {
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
