package ingest

import (
	"context"
	"errors"
)

// check reads all the files, and fails the bad ones. Unless all are sound, the
// shape has to be found again without them.
func (r *reader) check(ctx context.Context, files []*file) (sound bool, err error) {
	var broken, unlike []*fileError
	var blank, outgrown []string
	err = r.read(ctx, files, drain, func(e *fileError) error {
		if untyped, ok := errors.AsType[*untypedError](e); ok && !r.blank[untyped.Column] {
			blank = append(blank, untyped.Column)
		} else if misfit, ok := errors.AsType[*outgrownError](e); ok && !r.outgrown[misfit.column] {
			outgrown = append(outgrown, misfit.column)
		} else if errors.As(e, new(*unlikeError)) {
			unlike = append(unlike, e)
		} else {
			broken = append(broken, e)
		}
		return nil
	})
	for _, name := range blank {
		r.blank[name] = true
	}
	for _, name := range outgrown {
		r.outgrown[name] = true
	}
	if broken == nil && outgrown == nil { // Otherwise a file may be unlike only those.
		broken = unlike
	}
	for _, e := range broken {
		e.file.fail(e.error)
	}
	return broken == nil && blank == nil && outgrown == nil, err
}
