package local

import (
	"context"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

func (p *planner) writeFile(ctx context.Context, e effects.WriteFile) error {
	path, err := localPath(e.Path)
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, "/") {
		return connector.Errorf(connector.ErrInvalid, "that is the name of a folder, not of a file")
	}
	if err := e.CheckRef(p.connection); err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Path: path}
	cond := journal.Condition{Overwrite: e.Overwrite, Versions: []string{e.IfVersion}}
	switch {
	case e.Rows != nil:
		return p.tables.replace(ctx, item, Table{Path: path, Format: e.Format}, e.Rows, cond)
	case e.Content != nil:
		return p.files.putBytes(ctx, item, cond, e.Content, nil)
	}
	return p.files.putCopy(ctx, item, cond, e.Ref)
}

func (p *planner) deleteFile(ctx context.Context, e effects.DeleteFile) error {
	path, err := localPath(e.Path)
	if err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Path: path}
	return p.builder.Remove(ctx, item, journal.Condition{Versions: []string{e.IfVersion}})
}

func (p *planner) moveFile(ctx context.Context, e effects.Move) error {
	source, err := localPath(e.Path)
	if err != nil {
		return err
	}
	destination, err := localPath(e.Destination)
	if err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Path: source, Destination: destination}
	return p.files.move(ctx, item, journal.Condition{Overwrite: e.Overwrite, Versions: []string{e.IfVersion}})
}
