package local

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A fileStager stages the items that write or move one whole file. It also takes care of what
// belongs with a file: its stored options, its dialect and its Hadoop .crc file.
type fileStager struct {
	builder        *journal.PlanBuilder
	run            *run // lasts for the whole preview
	inspector      inspector
	crcFiles       crcFiles
	mayHaveOptions optionIndex
}

// put stages new content for the file at item.Path.
func (s *fileStager) put(ctx context.Context, item *effects.Item, cond journal.Condition, content journal.Content) error {
	if err := s.builder.Put(ctx, item, cond, content); err != nil {
		return err
	}
	if item.Writes != nil { // It is nil if content left the file unchanged.
		s.crcFiles.planRemoval(item)
	}
	return nil
}

// putRows stages the given rows as the whole file of a table, and publishes metadata with that file.
func (s *fileStager) putRows(
	ctx context.Context, item *effects.Item, table Table, given array.RecordReader, cond journal.Condition, metadata []journal.Metadata,
) (err error) {
	if item.Path, err = disk.Clean(table.Path); err != nil {
		return err
	}
	fileType, err := table.spec().FileTypeOf(table.Path)
	if err != nil {
		return err
	}
	rows, err := rowedit.Conform(given, table.Columns, table.Key)
	if err != nil {
		return err
	}
	defer rows.Release()
	item.Format = fileType.Name
	if item.Columns, err = filescan.ColumnsAsWritten(fileType.Name, rows.Schema()); err != nil {
		return err
	}
	cond.Versions = slices.Concat(cond.Versions, impliedVersions(s.run.root, given, item.Path))
	dialect := filescan.Dialect{Options: fileType.Options}
	if cond.Overwrite {
		dialect = s.inspector.dialectToKeep(ctx, item, table, fileType, item.Columns)
	}
	err = s.put(ctx, item, cond, func(ctx context.Context, w io.Writer) ([]journal.Metadata, error) {
		rows := dialect.AddHeaderIfEmpty(withSamples(rows, item))
		written, err := fileType.Codec.Write(ctx, dialect.Output(w), rows)
		item.Rows = &written
		if err != nil || !fileType.Untyped {
			return metadata, err
		}
		options, err := optionsMetadata(item.Path, dialect.Options.ForReadBack(item.Columns))
		return append(options, metadata...), err
	})
	if err != nil || item.Replaces == nil {
		return err
	}
	item.Notes = append(item.Notes, dialect.Notes(item.Path)...)
	s.inspector.noteColumnChanges(ctx, item, table)
	return s.inspector.checkReplaceable(ctx, table, fileType)
}

// putCopy stages a copy of the file that ref names. The copy gets that file's stored options.
func (s *fileStager) putCopy(ctx context.Context, item *effects.Item, cond journal.Condition, ref connector.ContentRef) error {
	object, err := s.run.OpenObject(ctx, ref.Resource, ref.Version)
	if err != nil {
		return err
	}
	defer object.Close()
	var stored *filescan.StoredOptions
	if onDisk, ok := object.(*disk.Object); ok {
		path, _ := disk.Clean(ref.Resource) // The file was opened, so its path is good.
		if stored, err = s.run.options.read(ctx, path, onDisk); err != nil {
			return err
		}
	} else {
		// Closing a remote object interrupts a read that is waiting for its server.
		stop := context.AfterFunc(ctx, func() { object.Close() })
		defer stop()
	}
	return s.putBytes(ctx, item, cond, io.NewSectionReader(object, 0, object.Size()), stored)
}

// putBytes stages content exactly as it is given. Unless stored is nil, the file gets those options.
func (s *fileStager) putBytes(ctx context.Context, item *effects.Item, cond journal.Condition, content io.Reader, stored *filescan.StoredOptions) error {
	var head headRecorder
	if cond.Overwrite && hasDialect(item.Path) {
		content = io.TeeReader(content, &head)
	}
	err := s.put(ctx, item, cond, func(_ context.Context, w io.Writer) ([]journal.Metadata, error) {
		if err := copyBytes(w, content); err != nil {
			return nil, err
		}
		return copiedOptionsMetadata(item.Path, stored)
	})
	if err != nil || item.Replaces == nil {
		return err
	}
	if len(head) > 0 {
		s.inspector.noteDialectChanges(ctx, item, item.Path, head)
	}
	s.noteLostTypes(ctx, item, item.Path)
	return nil
}

// move stages the move of a file. Its stored options move with it.
func (s *fileStager) move(ctx context.Context, item *effects.Item, cond journal.Condition) error {
	if err := s.builder.Move(ctx, item, cond); err != nil {
		return err
	}
	if item.Replaces != nil {
		s.crcFiles.planRemoval(item)
		s.noteDialectOfMove(ctx, item)
		s.noteLostTypes(ctx, item, item.Destination)
	}
	if mayHave, err := s.mayHaveOptions(item.Path); !mayHave {
		return err
	}
	source, err := s.run.store.Pin(ctx, item.Path)
	if err != nil {
		return asConflict(err, connector.ErrNotFound, connector.ErrChanged)
	}
	defer source.Close()
	stored, err := s.run.options.read(ctx, item.Path, source)
	if err != nil {
		return asConflict(err, connector.ErrChanged)
	}
	metadata, err := copiedOptionsMetadata(item.Destination, stored)
	if err != nil {
		return err
	}
	return s.builder.SetMetadata(metadata)
}

// noteDialectOfMove adds to item how the moved file differs in dialect from the one that it replaces.
func (s *fileStager) noteDialectOfMove(ctx context.Context, item *effects.Item) {
	if !hasDialect(item.Destination) {
		return
	}
	source, err := s.run.store.Pin(ctx, item.Path)
	if err != nil {
		return // If the file has changed, Apply reports it.
	}
	defer source.Close()
	if head, err := io.ReadAll(io.NewSectionReader(source, 0, min(source.Size(), dialectSampleBytes))); err == nil {
		s.inspector.noteDialectChanges(ctx, item, item.Destination, head)
	}
}

// noteLostTypes is for an item that replaces the file at path with other bytes. It adds a warning to
// the item if the old file has stored types.
func (s *fileStager) noteLostTypes(ctx context.Context, item *effects.Item, path string) {
	if mayHave, _ := s.mayHaveOptions(path); !mayHave {
		return
	}
	old, err := s.run.store.Pin(ctx, path)
	if err != nil {
		return // If the file has changed, Apply reports it.
	}
	defer old.Close()
	if stored, _ := s.run.options.read(ctx, path, old); stored != nil {
		item.Notes = append(item.Notes, "the stored types of the file that is replaced will not apply to the new content")
	}
}

// hasDialect reports whether the extension of a path is that of a plain text format, such as CSV or JSON.
func hasDialect(path string) bool {
	fileType, err := filescan.TableConfig{}.FileTypeOf(path)
	return err == nil && fileType.PlainText
}

// A headRecorder keeps the first dialectSampleBytes that are written to it.
type headRecorder []byte

func (h *headRecorder) Write(p []byte) (int, error) {
	room := dialectSampleBytes - len(*h)
	*h = append(*h, p[:min(len(p), room)]...)
	return len(p), nil
}

// copyBytes copies r to w in chunks that are large enough for the journal to hash each one
// while it is being written.
func copyBytes(w io.Writer, r io.Reader) error {
	const chunkBytes = 512 << 10
	buffer := pool.Get(chunkBytes)
	defer pool.Put(buffer)
	// The wrappers hide any ReadFrom or WriteTo method, which would bypass the buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer)
	return err
}
