package ingest

import (
	"context"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A download that breaks off leaves the start of a file, most often with its last line cut short. The log
// has only a checksum of what was loaded, which cannot tell whether a shorter file is the start of it. So
// a file that has become shorter and has no final line break is compared with its rows in the table.

// failTruncated fails the files that would replace their rows with fewer rows and a cut one. Append
// replaces no rows, and takes back a cut one when the file is whole again.
func (p *planner) failTruncated(ctx context.Context) error {
	if p.cfg.AllowEmpty || p.cfg.Mode == Append || !p.table.hasLoadState || !p.table.isTracked() {
		return nil
	}
	for _, f := range p.files.all {
		previous := f.previous
		if !f.isPending() || f.copyOf != nil || !f.losesContent() || previous.deleted || previous.isSameVersion(f) || previous.Archive != "" && p.cfg.ArchiveTo != "" {
			continue
		}
		if framing := p.cfg.framingOf(f.Path); !framing.text || framing.compression == "" && f.Size >= previous.content.Size {
			continue
		}
		found := f.fingerprint
		if found == nil { // A full refresh has not read the file yet.
			found, _, _ = p.source.fingerprintLatest(ctx, f, prefixes{})
		}
		if !f.isPending() || found == nil || found.body.Size >= previous.content.Size || strings.TrimSpace(found.openLine) == "" {
			continue
		}
		truncated, err := p.comparer.isTruncated(ctx, f)
		if err != nil {
			return err
		} else if !truncated {
			continue
		}
		if rotated, err := p.rotation.wasRotated(ctx, previous); err != nil {
			return err
		} else if !rotated {
			f.fail(&connector.ParseError{File: f.Path, Reason: "ends in the middle of a line, and is only the start of what was loaded from it, " +
				"so the rows that it had are kept; fetch the file again, or if it is meant to be so, end it with a line break or set allow_empty"})
		}
	}
	return context.Cause(ctx)
}
