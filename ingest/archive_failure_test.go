package ingest_test

import (
	"context"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/local"
)

// A refusingFolder fails each Preview with the error that refuse returns.
type refusingFolder struct {
	*local.Conn
	refuse func() error
}

func (r refusingFolder) Preview(ctx context.Context, items ...effects.Effect) (*effects.Plan, error) {
	if err := r.refuse(); err != nil {
		return nil, err
	}
	return r.Conn.Preview(ctx, items...)
}

func TestFailureToArchiveAnUnchangedFileIsAnError(t *testing.T) {
	for _, kind := range []error{connector.ErrConflict, connector.ErrChanged, connector.ErrNotFound} {
		t.Run(kind.Error(), func(t *testing.T) {
			f := lake(t, ingest.Load{ArchiveTo: "done"})
			folder := f.from.(*local.Conn)
			f.from = refusingFolder{folder, func() error { return connector.Errorf(kind, "the path is blocked") }}
			f.write("a.csv", "k 1 ")
			for range 2 {
				if report := f.fails(plain, kind, "not archived", "the path is blocked"); report.Notes != nil {
					t.Errorf("the notes are %q", report.Notes)
				}
			}
			f.from = folder
			f.run()
			if left, archived := f.contents("in/*"), f.contents("done/*/in/*"); left != nil || len(archived) != 1 {
				t.Errorf("%q are left, and %q archived", left, archived)
			}
			f.want("k", "1")
		})
	}
}

func TestFileThatChangesBeforeItIsArchivedWaits(t *testing.T) {
	f := lake(t, ingest.Load{ArchiveTo: "done"})
	f.from = refusingFolder{f.from.(*local.Conn), func() error { f.write("a.csv", "k 1 2 "); return nil }}
	f.write("a.csv", "k 1 ")
	if report := f.run(); len(report.Notes) != 1 || f.contents("in/*") == nil {
		t.Errorf("the notes are %q, and %q are left", report.Notes, f.contents("in/*"))
	}
}
