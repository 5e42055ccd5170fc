package ingest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// classify gives each file its Class, and adds the deleted ones. It reads those
// that were loaded before and may have changed.
func (t *table) classify(ctx context.Context) error {
	t.markFresh()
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
		case t.isKnown(f):
			f.Class, f.Checksum, f.fingerprint = Unchanged, f.earlier.Checksum, &fingerprint{body: f.earlier.content}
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
	if err != nil {
		return err
	}
	if err := t.findCopies(ctx); err != nil {
		return err
	}
	t.continueOverwritten(ctx)
	return t.failTruncated(ctx)
}

// fail takes a file out of the run. One that has changed since it was listed is
// not at fault.
func (f *file) fail(err error) {
	f.Rows, f.Rejected = 0, 0
	if f.Status = Waiting; !errors.Is(err, connector.ErrChanged) {
		f.Status, f.Err = Failed, err
	}
}

// compare tells from its content how a file stands to the earlier one at its path.
func (t *table) compare(ctx context.Context, f *file) error {
	was := f.earlier
	if f.reread = true; f.scannedFor != was {
		if err := t.scanForEarlier(ctx, f); err != nil {
			return err
		}
	}
	begun := was.chain() // those with which it begins
	if i := slices.IndexFunc(begun, func(d *delivery) bool { return !f.fingerprint.beginsWith(d) }); i >= 0 {
		begun = begun[:i]
	}
	same := f.Checksum == was.Checksum || len(begun) > 0 && f.fingerprint.body == was.content
	grew := len(begun) > 0 && t.framingOf(f.Path).text
	if !same && !grew && f.fingerprint != nil {
		if found, err := t.beginsWithStoredRows(ctx, f, was); err != nil {
			return err
		} else if found {
			grew, begun = true, []*delivery{was}
		}
	}
	switch {
	case was.gone && t.Mode == Mirror:
		f.supersedes = was.stamps()
	case same:
		f.Class = Unchanged
	case f.Path != f.origin && (!grew || t.Mode == Replace || was.isCopy()):
		return t.refuseArchived(f, grew)
	case t.Mode == Replace:
	case !grew && was.Archive != "" && t.ArchiveTo != "":
		f.Class = New // It would be, had the earlier one been archived in time.
	case t.Mode != Mirror && f.Size == 0 && t.AllowEmpty:
		f.Status = Waiting // It is about to be written again, perhaps as it was.
	case was.last.file != f.origin && slices.Contains(t.Key, FileColumn):
		return invalid("%s was loaded as %s, and the key has %s; name it as before, or make a full refresh", f.Path, was.last.file, FileColumn)
	case grew && t.Mode == Append && len(t.Key) == 0:
		// The shorter deliveries were this file, caught while it was written again.
		longest := len(begun) - 1
		for _, d := range begun[:longest] {
			f.supersedes = append(f.supersedes, d.stamps()...)
		}
		t.continueDelivery(f, begun[longest])
	case grew:
		t.continueDelivery(f, was)
	case t.Mode == Mirror:
		f.supersedes = was.stamps()
	}
	return nil
}

// scanForEarlier gives a file a fingerprint that tells with which deliveries at its path it begins.
func (t *table) scanForEarlier(ctx context.Context, f *file) error {
	object, err := t.openObject(ctx, f.Path, f.version)
	if err != nil {
		return err
	}
	defer object.Close()
	if !f.earlier.is(f) {
		if err := t.recoverBody(ctx, f.earlier, object); err != nil {
			return err
		}
	}
	return t.scan(ctx, f, object, prefixesOf(f.earlier.chain()))
}

// continueDelivery makes a file that begins with a delivery deliver only the rows that
// follow it, and whatever has to be read again because the delivery's last row was cut.
func (t *table) continueDelivery(f *file, d *delivery) {
	end, _ := f.fingerprint.match(d)
	f.continues, f.firstRow, f.seenRows = d, d.totalRows, d.totalRows
	switch {
	case d.totalRows == 0 || d.lastRow == lastRowComplete || !end.splitsLine:
	case d.lastRow == lastRowUnknown && t.framingOf(f.Path).jsonArray: // Its elements are whole.
	case d.lastRow == lastRowRejected:
		f.firstRow, f.seenRows = d.totalRows-1, d.totalRows-1
	case len(t.Key) == 0:
		f.supersedes = append(f.supersedes, d.last.stamp)
		f.firstRow, f.seenRows = d.last.firstRow, d.totalRows-1
	case d.lastRow == lastRowUnknown:
		f.cut, f.firstRow, f.seenRows = &d.last.stamp, 0, d.totalRows-1
	default:
		f.cut, f.firstRow, f.seenRows = &d.last.stamp, d.totalRows-1, d.totalRows-1
	}
}
