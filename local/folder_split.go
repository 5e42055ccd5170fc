package local

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/fanout"
	"github.com/berthdata/berth/internal/text/render"
)

// mostPartitions bounds the folders that one item writes to.
const mostPartitions = 100_000

// A splitter finds the key=value folders in which rows belong.
type splitter struct {
	keys    []string
	places  []int // of the keys among the columns
	guesses []union.Guess
	kept    func(column string) bool // in the files
	parts   map[string]*partition
}

func (f *folderPlace) newSplitter(schema *arrow.Schema) (*splitter, error) {
	s := &splitter{parts: map[string]*partition{}}
	for i, m := range f.pin.Files {
		if keys := union.Keys(m.Path[len(f.pin.Prefix()):]); i == 0 {
			s.keys = keys
		} else if !slices.Equal(keys, s.keys) {
			return nil, connector.Errorf(connector.ErrInvalid, "%s and %s lie in different key=value folders, so new rows have no one place", f.pin.Files[0].Path, m.Path)
		}
	}
	for _, key := range s.keys {
		place, err := column.Find(schema, key)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the table lies in folders named %s=…, and in the rows %v", key, err)
		}
		s.places = append(s.places, place)
	}
	s.guesses = make([]union.Guess, len(s.keys))
	s.kept = func(name string) bool {
		return !slices.Contains(s.keys, name) || f.opened != nil && f.opened.InFiles(name)
	}
	return s, nil
}

// split yields the columns of rows that the files keep.
func (s *splitter) split(rows array.RecordReader) iter.Seq2[fanout.Batch[*partition], error] {
	return func(yield func(fanout.Batch[*partition], error) bool) {
		for rows.Next() {
			parts, err := s.locate(rows.RecordBatch())
			stored := pickColumns(rows.RecordBatch(), s.kept)
			more := yield(fanout.Batch[*partition]{Rows: stored, Partitions: parts}, err)
			if stored.Release(); !more {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(fanout.Batch[*partition]{}, err)
		}
	}
}

// locate returns the partition of each row. The rows are told apart by the text
// of their keys, and only the first of a partition is spelled as folders.
func (s *splitter) locate(batch arrow.RecordBatch) (_ []*partition, err error) {
	texts := make([]func([]byte, int) []byte, len(s.keys))
	for k, place := range s.places {
		if texts[k], err = render.Text(batch.Column(place)); err != nil {
			return nil, err
		}
	}
	parts := make([]*partition, batch.NumRows())
	var id []byte
	for row := range parts {
		id = id[:0]
		for k, place := range s.places {
			if batch.Column(place).IsValid(row) {
				id = append(texts[k](id, row), 1)
			}
			id = binary.LittleEndian.AppendUint32(id, uint32(len(id)))
		}
		if parts[row] = s.parts[string(id)]; parts[row] != nil {
			continue
		} else if len(s.parts) == mostPartitions {
			return nil, connector.Errorf(connector.ErrLimit, "the rows would go to more than %d folders", mostPartitions)
		}
		p := new(partition)
		for k, key := range s.keys {
			folder := union.FolderOfNull(key)
			if batch.Column(s.places[k]).IsValid(row) {
				value := string(texts[k](nil, row))
				s.guesses[k].Add(value)
				folder = union.Folder(key, value)
			}
			p.folders += folder + "/"
		}
		parts[row], s.parts[string(id)] = p, p
	}
	return parts, nil
}
