package ingest

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A fileMover moves files within their connection.
type fileMover struct {
	effects.Applier
	idPrefix string // what the IDs of its effects begin with
	mustCopy bool   // the connection cannot move a file, so it writes a copy and then deletes the original
}

// newFileMover returns nil if the load archives nothing.
func newFileMover(ctx context.Context, from connector.Connector, s *spec, idPrefix string) (*fileMover, error) {
	if s.ArchiveTo == "" {
		return nil, nil
	}
	sources, err := from.Sources(ctx)
	if err != nil {
		return nil, err
	}
	supports := func(e effects.Effect) bool {
		return slices.ContainsFunc(sources, func(s connector.Source) bool {
			return s.Name == connector.Files && slices.Contains(s.Effects, e.Kind())
		})
	}
	applier, ok := from.(effects.Applier)
	canMove := supports(effects.Move{})
	canCopy := supports(effects.WriteFile{}) && supports(effects.DeleteFile{})
	canArchive := ok && (canMove || canCopy)
	if !canArchive {
		return nil, connector.Errorf(connector.ErrUnsupported, "archive_to needs a connection that can move or write its files, and this one only reads them")
	}
	return &fileMover{Applier: applier, idPrefix: idPrefix, mustCopy: !canMove}, nil
}

// move archives exactly the versions of the files that were loaded, and returns an error or nil for
// each file. It deletes an original only after its copy is in the archive.
func (m *fileMover) move(ctx context.Context, files []*file) []error {
	errs := make([]error, len(files))
	var transfers []moveItem
	for i, f := range files {
		id, archivePath := m.idPrefix+f.Path, f.previous.Archive
		switch {
		case f.previous.inArchive: // An earlier run has copied it.
		case m.mustCopy:
			original := connector.ContentRef{Resource: f.Path, Version: f.version}
			transfers = append(transfers, moveItem{effects.WriteFile{ID: id, Path: archivePath, Ref: original}, &errs[i]})
		default:
			transfers = append(transfers, moveItem{effects.Move{ID: id, Path: f.Path, Destination: archivePath, IfVersion: f.version}, &errs[i]})
		}
	}
	m.applyAll(ctx, transfers)

	var deletions []moveItem
	for i, f := range files {
		if wasCopied := m.mustCopy || f.previous.inArchive; wasCopied && errs[i] == nil {
			deletions = append(deletions, moveItem{effects.DeleteFile{ID: m.idPrefix + f.Path, Path: f.Path, IfVersion: f.version}, &errs[i]})
		}
	}
	m.applyAll(ctx, deletions)
	return errs
}

// A moveItem is an effect, together with the place to store its error.
type moveItem struct {
	effects.Effect
	err *error
}

func (m *fileMover) applyAll(ctx context.Context, items []moveItem) {
	const itemsPerPlan = 256
	for chunk := range slices.Chunk(items, itemsPerPlan) {
		m.applyPlan(ctx, chunk)
	}
}

// applyPlan applies items as one plan. If that fails, it tries each item that was definitely not
// applied again, in a plan of its own. One item then cannot hold up the others, and each gets its own error.
func (m *fileMover) applyPlan(ctx context.Context, items []moveItem) {
	all := make([]effects.Effect, len(items))
	for i, item := range items {
		all[i] = item.Effect
	}
	var outcomes []effects.Outcome
	plan, err := m.Preview(ctx, all...)
	if err == nil {
		outcomes, err = apply(ctx, m, plan)
	}
	if err == nil {
		return
	}
	for i, item := range items {
		hasOutcome := i < len(outcomes)
		switch {
		case hasOutcome && outcomes[i].Status == effects.Applied:
		case hasOutcome && outcomes[i].Status == effects.Unknown, len(items) == 1, ctx.Err() != nil:
			*item.err = cmp.Or(context.Cause(ctx), err)
		default:
			m.applyPlan(ctx, items[i:i+1])
		}
	}
}
