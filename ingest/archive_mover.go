package ingest

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An archiver moves files within their connection.
type fileMover struct {
	effects.Applier
	idPrefix string // what the IDs of its effects begin with
	mustCopy bool   // it has no Move, and so writes a copy and then deletes
}

// newArchiver returns nil if the load archives nothing.
func newFileMover(ctx context.Context, from connector.Connector, s *spec, item string) (*fileMover, error) {
	if s.ArchiveTo == "" {
		return nil, nil
	}
	sources, err := from.Sources(ctx)
	if err != nil {
		return nil, err
	}
	takes := func(e effects.Effect) bool {
		return slices.ContainsFunc(sources, func(s connector.Source) bool {
			return s.Name == connector.Files && slices.Contains(s.Effects, e.Kind())
		})
	}
	applier, ok := from.(effects.Applier)
	if !ok || !takes(effects.Move{}) && (!takes(effects.WriteFile{}) || !takes(effects.DeleteFile{})) {
		return nil, connector.Errorf(connector.ErrUnsupported, "archive_to needs a connection that can move or write its files, and this one only reads them")
	}
	return &fileMover{applier, item, !takes(effects.Move{})}, nil
}

// move archives the very versions that were delivered, and returns the error of each.
func (a *fileMover) move(ctx context.Context, files []*file) []error {
	errs := make([]error, len(files))
	step := func(effectOf func(id string, f *file) effects.Effect) {
		var items []moveItem
		for i, f := range files {
			if effect := effectOf(a.idPrefix+f.Path, f); effect != nil && errs[i] == nil {
				items = append(items, moveItem{effect, &errs[i]})
			}
		}
		const perPlan = 256
		for some := range slices.Chunk(items, perPlan) {
			a.applyEach(ctx, some)
		}
	}
	step(func(id string, f *file) effects.Effect {
		if f.previous.inArchive {
			return nil
		} else if a.mustCopy {
			return effects.WriteFile{ID: id, Path: f.previous.Archive, Ref: connector.ContentRef{Resource: f.Path, Version: f.version}}
		}
		return effects.Move{ID: id, Path: f.Path, Destination: f.previous.Archive, IfVersion: f.version}
	})
	step(func(id string, f *file) effects.Effect {
		if !a.mustCopy && !f.previous.inArchive {
			return nil
		}
		return effects.DeleteFile{ID: id, Path: f.Path, IfVersion: f.version}
	})
	return errs
}

// An archiving is an effect, and where its error goes.
type moveItem struct {
	effects.Effect
	err *error
}

// applyEach lets no item hold up the others. One that is refused or fails is tried
// alone, for its own error.
func (a *fileMover) applyEach(ctx context.Context, items []moveItem) {
	all := make([]effects.Effect, len(items))
	for i, item := range items {
		all[i] = item.Effect
	}
	var outcomes []effects.Outcome
	plan, err := a.Preview(ctx, all...)
	if err == nil {
		outcomes, err = apply(ctx, a, plan)
	}
	for i, item := range items {
		switch {
		case err == nil || i < len(outcomes) && outcomes[i].Status == effects.Applied:
		case len(items) == 1 || ctx.Err() != nil || i < len(outcomes) && outcomes[i].Status == effects.Unknown:
			*item.err = cmp.Or(context.Cause(ctx), err)
		default:
			a.applyEach(ctx, items[i:i+1])
		}
	}
}
