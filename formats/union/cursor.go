package union

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A cursor cuts the scan of a table into jobs. It makes one job of each bundle of small members,
// and passes on the jobs of each large member.
type cursor struct {
	scan    *tableScan
	queue   *memberQueue
	current *memberScan // the large member whose jobs are being passed on, or nil
}

// A tableScan is the state that a cursor shares with its jobs. It is safe for concurrent use.
type tableScan struct {
	ctx      context.Context
	table    *Table
	req      formats.Request
	output   *arrow.Schema // of every batch
	progress *scanProgress

	templateProjections []*projection // one for each of table.templates
}

func newCursor(ctx context.Context, t *Table, req formats.Request) *cursor {
	matching := t.Matching(req)

	// Limits.Bytes bounds the text of all members together. Compressed ones add theirs as they are read.
	req.DecompressedBytes = new(atomic.Int64)
	for _, index := range matching {
		if member := t.in.Members[index]; member.Plain {
			req.DecompressedBytes.Add(member.File.Size())
		}
	}

	scan := &tableScan{
		ctx: ctx, table: t, req: req, output: t.schema.project(req.Fields),
		progress: newScanProgress(len(t.in.Members) - len(matching)),
	}
	for _, template := range t.templates {
		scan.templateProjections = append(scan.templateProjections, scan.project(template.mapping))
	}
	return &cursor{scan: scan, queue: newMemberQueue(t, req, matching)}
}

func (c *cursor) Next() (formats.Job, error) {
	progress := c.scan.progress
	for {
		if c.scan.ctx.Err() != nil {
			return nil, context.Cause(c.scan.ctx)
		}
		if c.current == nil {
			if c.queue.isEmpty() {
				return nil, io.EOF
			}
			if job := c.nextBundle(); job != nil {
				return job, nil
			}
			if err := c.startNextMember(); err != nil {
				return nil, err
			}
		}

		member := c.current
		job, err := member.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			c.current = nil
			progress.release(member)
			continue
		} else if err != nil {
			return nil, err
		}
		progress.retain(member)
		return func() (arrow.RecordBatch, error) {
			defer progress.release(member)
			return job()
		}, nil
	}
}

// nextBundle returns the job for the small members that come next, or nil if a large one does.
func (c *cursor) nextBundle() formats.Job {
	if members := c.queue.takeTextBundle(); len(members) > 0 {
		return bundleJob(c.scan, members, (*bundle).addText)
	}
	if members := c.queue.takeOpenedBundle(c.scan.ctx); len(members) > 0 {
		return bundleJob(c.scan, members, (*bundle).addOpened)
	}
	return nil
}

func (c *cursor) startNextMember() error {
	member, err := c.queue.takeOne(c.scan.ctx)
	if err != nil {
		return err
	}
	c.current, err = c.scan.start(member)
	return err
}

func (c *cursor) Stats() connector.Stats { return c.scan.progress.totalStats() }
func (c *cursor) Notes() []string        { return c.scan.progress.formatNotes(c.scan.table.in.Members) }
func (c *cursor) Close()                 { c.scan.progress.closeAll() }

func (s *tableScan) project(mapping *columnMapping) *projection {
	return newProjection(s.table.schema, mapping, s.req, s.output)
}

// start begins to scan a member. The caller must pass the result to s.progress.release.
func (s *tableScan) start(member *OpenMember) (*memberScan, error) {
	cursor, err := s.project(member.mapping).scan(s.ctx, member.File, member.index)
	if err != nil {
		return nil, err
	}
	return s.progress.track(member.index, cursor, s.newNotes(member)), nil
}

// newNotes returns the notes from opening a member that the table's layout does not have already.
func (s *tableScan) newNotes(member *OpenMember) (notes []string) {
	if _, wasSampled := slices.BinarySearch(s.table.sample.members, member.index); wasSampled {
		return nil
	}
	for _, note := range member.fileLayout.Notes {
		// The table's notes begin with the path of a member.
		isSame := func(tableNote string) bool { return strings.HasSuffix(tableNote, note) }
		if !slices.ContainsFunc(s.table.layout.Notes, isSame) {
			notes = append(notes, note)
		}
	}
	return notes
}
