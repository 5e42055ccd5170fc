package ingest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/parallel"
)

// classify gives each file its Class, and adds the deleted ones. It reads those
// that were loaded before and may have changed.
func (t *table) classify(ctx context.Context) error {
	var doubtful []*file
	var unknown []string
	for _, f := range t.files {
		switch {
		case f.Status == Skipped:
		case !utf8.ValidString(f.Path):
			f.Class = New
			f.fail(invalid("%q: the name is not UTF-8", f.Path))
		case f.earlier == nil || t.fresh():
			f.Class, f.required = New, f.required || f.earlier != nil
			unknown = append(unknown, f.origin)
		case f.earlier.is(f):
			f.Class, f.Checksum = Unchanged, f.earlier.Checksum
		default:
			if f.Class = Updated; f.Status == "" {
				doubtful = append(doubtful, f)
			}
		}
	}
	if err := t.RefuseManaged(ctx, t.pattern.Base, unknown); err != nil {
		return err
	}
	err := parallel.InOrder(ctx, doubtful, func(f *file) (struct{}, error) {
		if err := t.compare(ctx, f); err != nil {
			f.fail(err)
		}
		return struct{}{}, nil
	}, nil, nil)
	if !t.fresh() {
		t.files = append(t.files, t.missing()...)
		slices.SortStableFunc(t.files, func(a, b *file) int { return strings.Compare(a.Path, b.Path) })
	}
	return err
}

// fail takes a file out of the run. One that has changed since it was listed is
// not at fault.
func (f *file) fail(err error) {
	f.Rows, f.Rejected, f.rejects = 0, 0, nil
	if f.Status = Waiting; !errors.Is(err, connector.ErrChanged) {
		f.Status, f.Err = Failed, err
	}
}

// compare tells from its content how a file stands to the earlier one at its path.
func (t *table) compare(ctx context.Context, f *file) error {
	object, err := t.openObject(ctx, f.Path, f.version)
	if err != nil {
		return err
	}
	defer object.Close()
	was := f.earlier
	var begun []*delivery // those with which it begins
	for d := was; d != nil; d = d.longer {
		begun = append(begun, d)
	}
	b, err := t.begin(ctx, f, object, t.prefixes(begun))
	if err != nil {
		return err
	} else if i := slices.IndexFunc(begun, func(d *delivery) bool { return !b.has(d) }); i >= 0 {
		begun = begun[:i]
	}
	switch grew := len(begun) > 0; {
	case grew && b.size == was.Size && (!was.gone || t.Mode != Mirror):
		f.Class = Unchanged
	case t.Mode == Replace:
	case !grew && was.Archive != "" && t.ArchiveTo != "":
		f.Class = New // It would be, had the earlier one been archived in time.
	case t.Mode != Mirror && f.Size == 0:
		f.Status = Waiting // It is about to be written again, perhaps as it was.
	case was.arrival != f.Path && slices.Contains(t.Key, FileColumn):
		return invalid("%s was loaded as %s, and the key has %s; name it as before, or make a full refresh", f.Path, was.arrival, FileColumn)
	case t.Mode == Mirror:
		f.supersedes = []*delivery{was}
	case t.Mode == Append:
		f.supersedes = begun
	case grew && b.midLine:
		f.supersedes = begun[:1]
	}
	return nil
}
