package local

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// optionsName is the name under which the options of a text file are attached
// to it. Its path has no links.
func optionsName(path string) string { return "options:" + path }

// attachedOptions is the form in which options are attached.
type attachedOptions struct {
	formats.Options
	Found connector.Columns `json:"inferred,omitempty"`

	// StrictColumns keeps Options.Strict, for the cells of other programs that an effect has copied unread.
	StrictColumns []string `json:"strict,omitempty"`

	// Edited is set if the file had been edited by the time that an effect moved or copied it here.
	Edited bool `json:"edited,omitempty"`
}

// attachOptions makes a text file that is being stored read back under options.
func attachOptions(path string, options *formats.Options) ([]journal.Attachment, error) {
	stored := &filescan.Stored{Options: *options}
	if stored.Escape != "" && stored.UnquotedEscapes == nil {
		stored.UnquotedEscapes = new(true)
	}
	return attachStored(path, stored)
}

// attachStored gives the file at path the stored options of another, unless they are nil.
func attachStored(path string, stored *filescan.Stored) ([]journal.Attachment, error) {
	if stored == nil {
		return nil, nil
	}
	data, err := json.Marshal(attachedOptions{stored.Options, stored.Inferred, stored.Strict, stored.Edited})
	return []journal.Attachment{{Name: optionsName(path), Data: data}}, err
}

// storedOptions returns the options with which an effect last wrote the text file
// pinned as object, or nil if none did. It creates nothing.
func (c *Conn) storedOptions(ctx context.Context, path string, object *disk.Object) (*filescan.Stored, error) {
	resolved, err := c.fs.Resolve(path)
	if err != nil {
		return nil, err
	}
	return c.optionsAt(ctx, resolved, object.Info(), object)
}

// optionsAt is storedOptions for a path that has no links.
func (c *Conn) optionsAt(ctx context.Context, path string, info vfs.Info, content io.ReaderAt) (*filescan.Stored, error) {
	data, edited, err := c.journal().AttachedOrEdited(ctx, optionsName(path), info, content)
	var attached attachedOptions
	if errors.Is(err, journal.ErrDamagedAttachment) || data != nil && json.Unmarshal(data, &attached) != nil {
		return nil, &connector.ParseError{File: path, Reason: "the record of its stored types under .berth/ is damaged; " + filescan.StoredTypesAdvice}
	} else if data == nil {
		return nil, err
	}
	attached.Inferred, attached.Strict = attached.Found, attached.StrictColumns
	if attached.Escape != "" && attached.UnquotedEscapes == nil {
		// Only version 1 of this record leaves that open, and its files escape only within quotes.
		attached.UnquotedEscapes = new(false)
	}
	return &filescan.Stored{Options: attached.Options, Edited: edited || attached.Edited}, nil
}

// noteLostTypes says so if the file at path, which item replaces with bytes, has stored types.
func (p *preview) noteLostTypes(ctx context.Context, item *effects.Item, path string) {
	if attached, _ := p.hasAttachment(optionsName(path)); !attached {
		return
	}
	old, err := p.run.store.Pin(ctx, path)
	if err != nil {
		return // Apply finds out what has become of it.
	}
	defer old.Close()
	if stored, _ := p.storedOptions(ctx, path, old); stored != nil {
		item.Notes = append(item.Notes, "the stored types of the file that is replaced do not pass to other content")
	}
}
