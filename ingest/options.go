package ingest

import (
	"time"

	"github.com/berthdata/berth/connector"
)

// Options apply to one run. The zero value is ready to use.
type Options struct {
	// Now is the clock for _loaded_at, the log and the lookback. The default is [time.Now]. A run's
	// time is always later than that of the last run in its log, if only by a microsecond.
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

	// AllowLoss lets the run destroy what no file can give back: rows whose files are gone, and rows,
	// values and indexes that a user added. [Table.Losses] names them. Even without AllowLoss, a full
	// refresh drops the rows that [Mirror] has marked as deleted.
	AllowLoss bool

	// Adopt lets the load take over a table that was loaded under another [Load.Name],
	// together with the record of which files that table has.
	Adopt bool

	// AllowSchemaChanges makes this run treat [Load.SchemaChanges] as [Evolve].
	AllowSchemaChanges bool

	Limits connector.Limits // for each file

	// Progress, if set, is called with how many bytes of the files to load have been read.
	// Calls do not overlap.
	Progress func(done, total int64)
}

func (o Options) now() time.Time {
	if o.Now == nil {
		return time.Now()
	}
	return o.Now()
}
