package local

import (
	"context"
	"io"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

func (p *preview) writeFile(ctx context.Context, e effects.WriteFile) error {
	if err := underRoot(&e.Path); err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Path: e.Path}
	cond := journal.Condition{Overwrite: e.Overwrite, Versions: []string{e.IfVersion}}
	switch err := plans.CheckWrite(e, p.config.Name); {
	case strings.HasSuffix(e.Path, "/"):
		return connector.Errorf(connector.ErrInvalid, "that is the name of a folder, not of a file")
	case err != nil:
		return err
	case e.Rows != nil:
		return p.putRows(ctx, item, Table{Path: e.Path, Format: e.Format}, e.Rows, cond)
	case e.Content == nil:
		return p.copyFile(ctx, item, cond, e.Ref)
	}
	return p.putBytes(ctx, item, cond, e.Content, nil)
}

// copyFile stages the content that ref names. A stored text file passes on its options.
func (p *preview) copyFile(ctx context.Context, item *effects.Item, cond journal.Condition, ref connector.ContentRef) error {
	object, err := p.run.OpenObject(ctx, ref.Resource, ref.Version)
	if err != nil {
		return err
	}
	defer object.Close()
	var stored *filescan.Stored
	if file, ok := object.(*disk.Object); ok {
		path, _ := disk.Clean(ref.Resource) // It was opened.
		if stored, err = p.storedOptions(ctx, path, file); err != nil {
			return err
		}
	} else {
		defer context.AfterFunc(ctx, func() { object.Close() })() // It ends a read that waits for a server.
	}
	return p.putBytes(ctx, item, cond, io.NewSectionReader(object, 0, object.Size()), stored)
}

// putBytes stages content, which is to be read under the stored options unless they are nil.
func (p *preview) putBytes(ctx context.Context, item *effects.Item, cond journal.Condition, content io.Reader, stored *filescan.Stored) error {
	var head headRecorder
	if cond.Overwrite && isPlainText(item.Path) {
		content = io.TeeReader(content, &head)
	}
	err := p.put(ctx, item, cond, func(_ context.Context, w io.Writer) ([]journal.Attachment, error) {
		if err := copyBytes(w, content); err != nil {
			return nil, err
		}
		return attachStored(item.Path, stored)
	})
	if err != nil || item.Replaces == nil {
		return err
	}
	if len(head) > 0 {
		p.noteDialectChanges(ctx, item, item.Path, head)
	}
	p.noteLostTypes(ctx, item, item.Path)
	return nil
}

// copyBytes copies in slices that are large enough to be hashed beside their writing.
func copyBytes(w io.Writer, r io.Reader) error {
	buffer := pool.Get(512 << 10)
	defer pool.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer) // Bare, they take the buffer.
	return err
}

func (p *preview) deleteFile(ctx context.Context, e effects.DeleteFile) error {
	if err := underRoot(&e.Path); err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Path: e.Path}
	return p.draft.Remove(ctx, item, journal.Condition{Versions: []string{e.IfVersion}})
}

// move takes along the options of a stored text file.
func (p *preview) move(ctx context.Context, e effects.Move) error {
	if err := underRoot(&e.Path, &e.Destination); err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Path: e.Path, Destination: e.Destination}
	if err := p.draft.Move(ctx, item, journal.Condition{Overwrite: e.Overwrite, Versions: []string{e.IfVersion}}); err != nil {
		return err
	}
	if item.Replaces != nil {
		p.noteSidecar(item)
		p.noteDialectOfMove(ctx, item)
		p.noteLostTypes(ctx, item, item.Destination)
	}
	if stored, err := p.hasAttachment(optionsName(item.Path)); !stored {
		return err
	}
	object, err := p.run.store.Pin(ctx, item.Path)
	if err != nil {
		return asConflict(err, connector.ErrNotFound, connector.ErrChanged)
	}
	defer object.Close()
	options, err := p.storedOptions(ctx, item.Path, object)
	if err != nil {
		return asConflict(err, connector.ErrChanged)
	}
	attachments, err := attachStored(item.Destination, options)
	p.draft.Attach(attachments)
	return err
}
