package ingest

import (
	"time"

	"github.com/berthdata/berth/connector"
)

// Options hold for one run. The zero value is ready to use.
type Options struct {
	// Now is the clock for _loaded_at, the log and the lookback; [time.Now] if it is
	// nil. A run is always timed after the last in its log, if only by a microsecond.
	Now func() time.Time

	// Since and Until, unless they are zero, are the first and last day of the files
	// to look at, in place of the lookback. For one date, set both to it.
	Since, Until time.Time

	// DryRun reads the files and reports, but changes nothing.
	DryRun bool

	// FullRefresh replaces the table's rows with those of all the files, archived ones too,
	// and infers the types of the load's own columns again. What a user has defined stays.
	// If a file that had rows in the table fails, nothing changes.
	FullRefresh bool

	// AllowLoss lets the run destroy what no file can give back: rows whose files are gone,
	// and rows, values and indexes that are a user's. [Table.Losses] names them. A full
	// refresh drops the rows that [Mirror] takes for deleted in any case.
	AllowLoss bool

	// Adopt lets the load take over a table that was loaded under another [Load.Name],
	// with the record of which files it has.
	Adopt bool

	// AllowSchemaChanges makes this run treat [Load.SchemaChanges] as [Evolve].
	AllowSchemaChanges bool

	Limits connector.Limits // for each file

	// Progress, if set, is told how many bytes of the waiting files have been read.
	// Calls do not overlap.
	Progress func(done, total int64)
}

func (o Options) now() time.Time {
	if o.Now == nil {
		return time.Now()
	}
	return o.Now()
}
