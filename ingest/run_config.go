package ingest

import "time"

// A runConfig is a validated load together with the options of one run. It does not change during the run.
type runConfig struct {
	*spec
	opts Options
}

// evolves tells whether this run may add columns and widen types.
func (c *runConfig) evolves() bool { return c.SchemaChanges == Evolve || c.opts.AllowSchemaChanges }

// evolvesUnattended tells whether it does so by the load's setting alone, with nobody having looked at the files.
func (c *runConfig) evolvesUnattended() bool {
	return c.SchemaChanges == Evolve && !c.opts.AllowSchemaChanges && !c.UnionByName
}

// lenient tells whether files may add columns and lack others.
func (c *runConfig) allowsColumnDifferences() bool { return c.evolves() || c.UnionByName }

// moment returns the time of all the rows of a file, if History goes by that.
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
