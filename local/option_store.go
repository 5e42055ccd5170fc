package local

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// An optionStore reads the options that text files were written with.
//
// A text file does not record the types of its columns. So when an effect writes one, it
// stores the types and the dialect as the file's [journal.Metadata]. The file then reads back with
// exactly those types and that dialect. The metadata is published in the same atomic step as the file.
type optionStore struct {
	fs      vfs.FS
	journal *journal.Journal
}

// optionsName returns the name of the metadata for the file at path, whose links must have been followed.
func optionsName(path string) string { return "options:" + path }

// optionsRecord is the JSON form of that metadata. It adds the fields that
// [formats.Options] leaves out of its own JSON.
type optionsRecord struct {
	formats.Options
	InferredColumns connector.Columns `json:"inferred,omitempty"`

	// StrictColumns holds Options.Strict. It still applies to the cells that another program
	// wrote, and that an effect has copied without parsing them.
	StrictColumns []string `json:"strict,omitempty"`

	// Edited is set if another program had edited the file before an effect moved or copied it here.
	Edited bool `json:"edited,omitempty"`
}

// read returns the options with which an effect last wrote the text file that is pinned as
// object, or nil if no effect did. It creates nothing under the root.
func (s optionStore) read(ctx context.Context, path string, object *disk.Object) (*filescan.StoredOptions, error) {
	resolved, err := s.fs.Resolve(path)
	if err != nil {
		return nil, err
	}
	return s.readResolved(ctx, resolved, object.Info(), object)
}

// readResolved is [optionStore.read] for a path whose links have been followed.
func (s optionStore) readResolved(ctx context.Context, path string, info vfs.Info, content io.ReaderAt) (*filescan.StoredOptions, error) {
	data, edited, err := s.journal.MetadataForFile(ctx, optionsName(path), info, content)
	isDamaged := errors.Is(err, journal.ErrDamagedMetadata)
	if data == nil && !isDamaged {
		return nil, err
	}
	var record optionsRecord
	if isDamaged || json.Unmarshal(data, &record) != nil {
		return nil, &connector.ParseError{File: path, Reason: "the record of its stored types under .berth/ is damaged; " + filescan.StoredTypesAdvice}
	}
	options := record.Options
	options.Inferred, options.Strict = record.InferredColumns, record.StrictColumns
	if options.Escape != "" && options.UnquotedEscapes == nil {
		// Only version 1 of the record leaves this unset, and its files have escapes only inside quotes.
		options.UnquotedEscapes = new(false)
	}
	return &filescan.StoredOptions{Options: options, Edited: edited || record.Edited}, nil
}

// An optionIndex reports whether options may be stored for a path whose links have been followed.
type optionIndex func(path string) (bool, error)

// index returns an optionIndex that reads the disk only once, when it is first asked.
// That is much cheaper than calling read for each of many files.
func (s optionStore) index() optionIndex {
	hasMetadata := s.journal.MetadataFilter()
	return func(path string) (bool, error) { return hasMetadata(optionsName(path)) }
}

// optionsMetadata returns the metadata that makes a new text file at path read back with options.
func optionsMetadata(path string, options formats.Options) ([]journal.Metadata, error) {
	if options.Escape != "" && options.UnquotedEscapes == nil {
		options.UnquotedEscapes = new(true)
	}
	return copiedOptionsMetadata(path, &filescan.StoredOptions{Options: options})
}

// copiedOptionsMetadata returns the metadata that gives the file at path the stored options
// of another file. It returns none if stored is nil.
func copiedOptionsMetadata(path string, stored *filescan.StoredOptions) ([]journal.Metadata, error) {
	if stored == nil {
		return nil, nil
	}
	data, err := json.Marshal(optionsRecord{Options: stored.Options, InferredColumns: stored.Inferred, StrictColumns: stored.Strict, Edited: stored.Edited})
	return []journal.Metadata{{Name: optionsName(path), Data: data}}, err
}

// optionsAfterEdit returns the options to store with a text file whose rows were edited. They
// include everything that was inferred, since the rows that it was inferred from may be gone.
func optionsAfterEdit(format formats.Definition, layout formats.Layout, counts *rowedit.Counts) formats.Options {
	if counts.Deleted.Load() > 0 {
		return optionsForSomeRows(format, layout)
	}
	return layout.Options
}

// optionsForSomeRows returns the options to store with a file that has only some of the records of the file with this layout.
func optionsForSomeRows(format formats.Definition, layout formats.Layout) formats.Options {
	options := layout.Options
	if format.KeyedRecords {
		// The other records may have been the only ones that had some column, so all columns are declared.
		options.Strict = slices.Concat(options.Strict, options.Inferred.Names())
		options.Columns, _ = connector.ColumnsOf(layout.Schema)
		options.Inferred, options.SparseKeys = nil, true
	}
	return options
}
