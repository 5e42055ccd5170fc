package parallel

import (
	"context"
	"io"
)

// Each returns a Source with one job for each item. After the last job, the Source returns the error end.
func Each[In, Out any](items []In, end error, work func(In) (Out, error)) Source[Out] {
	return func() (func() (Out, error), error) {
		if len(items) == 0 {
			return nil, end
		}
		item := items[0]
		items = items[1:]
		return func() (Out, error) { return work(item) }, nil
	}
}

// InOrder calls work for each item on all cores, and calls visit with the results in the order of the items.
// Only a few items run ahead of visit. Every result is then passed to release. Both visit and release may be
// nil.
func InOrder[In, Out any](ctx context.Context, items []In, work func(In) (Out, error), visit func(In, Out) error, release func(Out)) error {
	if release == nil {
		release = func(Out) {}
	}
	results := Start(ctx, 0, Each(items, io.EOF, work), release)
	defer results.Close()
	for _, item := range items {
		result, err := results.Next()
		if err == nil && visit != nil {
			err = visit(item, result)
		}
		release(result)
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
