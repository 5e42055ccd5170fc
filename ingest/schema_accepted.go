package ingest

import (
	"context"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A full refresh and [Replace] read files again that earlier runs have loaded. Those runs may have
// allowed a schema change, or have applied max_rejects to each new part of a file on its own. What they
// accepted must not fail now, and so is accepted again.

// An acceptance describes what earlier runs loaded of a file.
type acceptance struct {
	rejected int64 // how many of its rows were bad
	hasGrown bool
}

// rejectLimit returns how many bad rows the whole file may have. For the zero acceptance that is maxRejects.
func (a acceptance) rejectLimit(maxRejects int64) int64 {
	if a.hasGrown {
		return a.rejected + maxRejects
	}
	return max(a.rejected, maxRejects)
}

// findAccepted returns the files that the commit reads from their start, and that begin with
// the content that was last loaded from them.
func (in *schemaInferrer) findAccepted(ctx context.Context, files []*file) (map[*file]acceptance, error) {
	if !in.cfg.opts.FullRefresh && in.cfg.Mode != Replace {
		return nil, nil
	}
	accepted := map[*file]acceptance{}
	check := func(f *file) (*acceptance, error) { return in.acceptanceOf(ctx, f), nil }
	err := parallel.InOrder(ctx, files, check, func(f *file, a *acceptance) error {
		if a != nil {
			accepted[f] = *a
		}
		return nil
	}, nil)
	return accepted, err
}

// acceptanceOf returns what earlier runs loaded of a file. It returns nil if the file is new or rewritten.
// It also does if the file cannot be read, which is reported when the file is loaded.
func (in *schemaInferrer) acceptanceOf(ctx context.Context, f *file) *acceptance {
	d := f.previous
	if f.isArchived() {
		d = in.state.archived[f.Path]
	}
	switch {
	case d == nil:
		return nil
	case d.isSameVersion(f) || f.Class == Unchanged:
		return &acceptance{rejected: d.rejected}
	}
	found, checksum := f.fingerprint, f.Checksum
	if in.table.startsOver() { // Otherwise the file has been compared with the delivery.
		content, err := in.source.openObject(ctx, f.Path, f.version)
		if err != nil {
			return nil
		}
		defer content.Close()
		found, checksum, err = in.source.fingerprintOf(ctx, content, f.Size, in.cfg.framingOf(f.Path), prefixesOf([]*delivery{d}))
		if err != nil {
			return nil
		}
	}
	switch {
	case checksum == d.Checksum:
		return &acceptance{rejected: d.rejected}
	case found.beginsWith(d):
		return &acceptance{rejected: d.rejected, hasGrown: found.body != d.content}
	}
	return nil
}
