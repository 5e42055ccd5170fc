package ingest

import "time"

// A runConfig is a validated load together with the options of one run. It does not change during the run.
type runConfig struct {
	*spec
	opts Options
}

// evolves reports whether this run may add columns and widen types.
func (c *runConfig) evolves() bool { return c.SchemaChanges == Evolve || c.opts.AllowSchemaChanges }

// evolvesUnattended reports whether the run may change the schema only because of the load's setting, so
// that nobody need have looked at the files.
func (c *runConfig) evolvesUnattended() bool {
	return c.SchemaChanges == Evolve && !c.opts.AllowSchemaChanges && !c.UnionByName
}

// allowsColumnDifferences reports whether files may add columns and lack others.
func (c *runConfig) allowsColumnDifferences() bool { return c.evolves() || c.UnionByName }

// versionTime returns the time at which the rows of a file become versions, if [History] orders them by a
// time of their file. Otherwise it returns the zero time.
func (c *runConfig) versionTime(f *file) time.Time {
	switch {
	case c.Mode == History && c.LatestBy == FileDateColumn:
		return f.Date
	case c.Mode == History && c.LatestBy == FileModifiedColumn:
		return f.Modified
	}
	return time.Time{}
}

// runLayout formats the time of a run as its ID.
const runLayout = "20060102T150405.000000Z"

// A runID identifies a run by the time at which it began. Reading the log may move that time
// forward, so the parts of a run share one runID and do not copy it.
type runID struct {
	id   string // time, in runLayout
	time time.Time
}

func (r *runID) setTime(t time.Time) {
	r.time = t.UTC().Truncate(time.Microsecond)
	r.id = r.time.Format(runLayout)
}
