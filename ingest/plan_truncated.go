package ingest

import (
	"context"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A download that breaks off leaves the start of a file, most often with its last line cut short. The log
// has only a checksum of the loaded content, which cannot show whether a shorter file is the start of that content. So
// a file that has become shorter and has no final line break is compared with its rows in the table.

// failTruncated fails the files that are truncated copies of what was loaded from them. Append needs no
// such check: it replaces no rows, and takes back the row of a cut line when the file is whole again.
func (p *planner) failTruncated(ctx context.Context) error {
	if p.cfg.AllowEmpty || p.cfg.Mode == Append || !p.table.hasLoadState || !p.table.isTracked() {
		return nil
	}
	for _, f := range p.files.all {
		if !p.mayBeTruncated(ctx, f) {
			continue
		}
		truncated, err := p.comparer.isTruncated(ctx, f)
		if err != nil {
			return err
		} else if !truncated {
			continue
		}
		if rotated, err := p.rotation.wasRotated(ctx, f.previous); err != nil {
			return err
		} else if !rotated {
			f.fail(&connector.ParseError{File: f.Path, Reason: "ends in the middle of a line, and is only the start of what was loaded from it, " +
				"so the rows that it had are kept; fetch the file again, or if it is meant to be so, end it with a line break or set allow_empty"})
		}
	}
	return context.Cause(ctx)
}

// mayBeTruncated reports whether a pending file of text was rewritten, is now shorter, and ends in the middle of a line.
func (p *planner) mayBeTruncated(ctx context.Context, f *file) bool {
	if !f.isPending() || f.copyOf != nil || !f.mayHaveLostContent() {
		return false
	}
	previous := f.previous
	if previous.deleted || previous.isSameVersion(f) || previous.awaitsArchiving(p.cfg.spec) {
		return false
	}
	framing := p.cfg.framingOf(f.Path)
	isKnownNotShorter := framing.compression == "" && f.Size >= previous.content.Size
	if !framing.text || isKnownNotShorter {
		return false
	}
	found := f.fingerprint
	if found == nil { // A full refresh has not read the file yet.
		// An error fails or postpones the file, which the next check sees.
		found, _, _ = p.source.fingerprintListedOrLatest(ctx, f, prefixes{})
	}
	if !f.isPending() || found == nil {
		return false
	}
	return found.body.Size < previous.content.Size && strings.TrimSpace(found.unterminatedLine) != ""
}
