package filescan

import "github.com/berthdata/berth/connector"

// A RunGroup starts the runs of one connection, and holds what they share.
type RunGroup struct {
	Name       string             // the name of the connection
	MediaTypes MediaTypes         // overrides the built-in media types
	Remotes    []connector.Remote // the buckets and servers that URLs may refer to

	openRuns closerSet
	inferred Memo[string, inferredTypes] // by table name
}

// Begin starts a run that has not pinned anything yet. The run finds paths that are not URLs in root.
func (g *RunGroup) Begin(opts connector.RunOptions, root RootStorage) (_ *Run, err error) {
	if hasNegativeLimit(opts.Limits) || opts.Threads < 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "limits and threads cannot be negative")
	}
	r := &Run{Options: opts, group: g, root: root}
	r.closeOnce, err = g.openRuns.add(r.shutDown)
	return r, err
}

func hasNegativeLimit(l connector.Limits) bool {
	return min(l.Rows, l.Bytes, l.WorkbookBytes) < 0 || min(l.RecordBytes, l.Columns, l.Depth, l.FooterBytes, l.PageBytes) < 0
}

// Close closes the runs that are still open, and makes Begin fail from then on. It reports
// whether this was its first call.
func (g *RunGroup) Close() bool { return g.openRuns.closeAll() }
