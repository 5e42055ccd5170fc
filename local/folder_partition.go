package local

import (
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/arrowutil/fanout"
	"github.com/berthdata/berth/internal/arrowutil/feed"
)

// A partition is where some new members go.
type partition struct {
	folders string // ends in a slash, unless it is empty
	members int    // so far
}

// partition gives put the rows of each new member. A partition may get several
// if the rows are many, and are not sorted.
func (f *folderPlace) partition(rows array.RecordReader, whole bool, put func(*partition, array.RecordReader) error) error {
	s, err := f.newSplitter(rows.Schema())
	if err != nil {
		return err
	} else if len(s.keys) == 0 {
		return put(&partition{}, rows)
	}
	schema := arrow.NewSchema(slices.DeleteFunc(rows.Schema().Fields(), func(f arrow.Field) bool { return !s.kept(f.Name) }), nil)
	if schema.NumFields() == 0 {
		return connector.Errorf(connector.ErrInvalid, "the rows have no column beside %q, which name the table's folders", s.keys)
	}
	out := fanout.New(s.split(rows))
	defer out.Close()
	putTurn := func(p *partition) error {
		member := feed.Reader(schema, out.Next, nil)
		defer member.Release()
		return put(p, member)
	}
	for {
		p, err := out.Turn()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			break
		} else if err != nil {
			return err
		}
		if err := putTurn(p); err != nil {
			return err
		}
	}
	switch {
	case !whole:
		return nil
	case len(s.parts) > 0:
		return f.checkKeyTypes(s, rows.Schema())
	}
	var folders strings.Builder // One empty file keeps the columns and the folders.
	for _, key := range s.keys {
		folders.WriteString(union.FolderOfNull(key) + "/")
	}
	return putTurn(&partition{folders: folders.String()})
}

// checkKeyTypes refuses a column that would come back from its folders' names with another type.
func (f *folderPlace) checkKeyTypes(s *splitter, schema *arrow.Schema) error {
	layout, _ := f.layout() // A table that cannot be read has fixed no type.
	known := layout.Options.Inferred
	for k, key := range s.keys {
		if s.kept(key) || s.guesses[k] == (union.Guess{}) || slices.Contains(f.table.Columns.Names(), key) {
			continue
		}
		given, err := connector.TypeOf(schema.Field(s.places[k]).Type)
		if err != nil {
			return err
		}
		read := s.guesses[k].Type()
		if i := slices.IndexFunc(known, func(c connector.Column) bool { return c.Name == key }); i >= 0 && read == given {
			read = known[i].Type // The connection holds on to it.
		}
		if read != given {
			return connector.Errorf(connector.ErrInvalid, "column %q names folders, and would read back as %s in place of %s; declare its type in columns", key, read, given)
		}
	}
	return nil
}
