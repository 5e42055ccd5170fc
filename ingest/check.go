package ingest

import (
	"context"
	"errors"

	"github.com/berthdata/berth/connector"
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

// blame finds the files with a value that the destination refuses, by halves, and
// fails them. It tells whether there are any.
func (r *reader) blame(ctx context.Context, files []*file, refusal error) bool {
	try := func(files []*file) error {
		d, err := r.draft(ctx, files, nil)
		d.discard(ctx, r.to)
		return err
	}
	var search func([]*file, error) bool
	search = func(files []*file, err error) bool {
		if !errors.Is(err, connector.ErrInvalid) || len(files) == 0 {
			return false
		} else if len(files) == 1 {
			files[0].fail(invalid("%s: %w", files[0].Path, err))
			return true
		}
		left, right := files[:len(files)/2], files[len(files)/2:]
		found := search(left, try(left))
		return search(right, try(right)) || found
	}
	return errors.Is(refusal, connector.ErrInvalid) && try(nil) == nil && search(files, refusal)
}
