package local

import (
	"encoding/binary"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/union"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/fanout"
	"github.com/berthdata/berth/internal/arrowutil/feed"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// maxPartitions limits the key=value folders that one item writes to.
const maxPartitions = 100_000

// A partition is a folder that new files of a table, or members, go into.
type partition struct {
	folders    string // such as "year=2024/month=1/", or "" if the table is not partitioned
	newMembers int    // how many new files have been named in it so far
}

// forEachPartition splits rows by the table's key=value folders, and calls write with the rows of
// each new member. A partition may get several members if the rows are many and are not sorted.
//
// definesTable says that the table's columns will be read from the new members. At least
// one member is then written, even if there are no rows.
func forEachPartition(folder *folderTable, rows array.RecordReader, definesTable bool, write func(*partition, array.RecordReader) error) error {
	p, err := newPartitioner(folder, rows.Schema())
	if err != nil {
		return err
	}
	if len(p.keys) == 0 {
		return write(&partition{}, rows)
	}
	fileFields := slices.DeleteFunc(rows.Schema().Fields(), func(field arrow.Field) bool { return !p.isInFiles(field.Name) })
	if len(fileFields) == 0 {
		return connector.Errorf(connector.ErrInvalid, "the rows have no column beside %q, which name the table's folders, so there is nothing to put in a file", p.keys)
	}
	fileSchema := arrow.NewSchema(fileFields, nil)
	byPartition := fanout.New(p.split(rows))
	defer byPartition.Close()
	writeMember := func(target *partition) error {
		memberRows := feed.Reader(fileSchema, byPartition.Next, nil)
		defer memberRows.Release()
		return write(target, memberRows)
	}
	for {
		target, err := byPartition.Turn()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			break
		} else if err != nil {
			return err
		}
		if err := writeMember(target); err != nil {
			return err
		}
	}
	switch {
	case !definesTable:
		return nil
	case len(p.partitions) > 0:
		return p.checkKeyTypes(rows.Schema())
	}
	// There were no rows. One empty file records the columns, and its path records the keys.
	var folders strings.Builder
	for _, key := range p.keys {
		folders.WriteString(union.NullPartitionFolder(key) + "/")
	}
	return writeMember(&partition{folders: folders.String()})
}

// A partitioner finds the key=value folders in which rows belong. It uses the same keys as the existing members.
type partitioner struct {
	folder           *folderTable
	keys             []string
	keyColumns       []int                      // for each key, its column in the rows
	inferredKeyTypes []union.PartitionTypeGuess // for each key, the type that a reader would infer from the new folders' names
	partitions       map[string]*partition      // by the encoded values of the keys
}

func newPartitioner(folder *folderTable, schema *arrow.Schema) (*partitioner, error) {
	p := &partitioner{folder: folder, partitions: map[string]*partition{}}
	members, prefix := folder.pinned.Files, folder.pinned.Prefix()
	for i, member := range members {
		keys := union.PartitionKeys(member.Path[len(prefix):])
		if i == 0 {
			p.keys = keys
		} else if !slices.Equal(keys, p.keys) {
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s and %s lie in different key=value folders, so it is not clear where new rows belong; give all files the same keys", members[0].Path, member.Path)
		}
	}
	for _, key := range p.keys {
		index, err := column.Find(schema, key)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "the table is partitioned into folders named %s=…, so the rows need that column: %v", key, err)
		}
		p.keyColumns = append(p.keyColumns, index)
	}
	p.inferredKeyTypes = make([]union.PartitionTypeGuess, len(p.keys))
	return p, nil
}

// isInFiles reports whether a column is written to the new files. A key is written only if the
// existing files have it too.
func (p *partitioner) isInFiles(name string) bool {
	if !slices.Contains(p.keys, name) {
		return true
	}
	return p.folder.opened != nil && p.folder.opened.InFiles(name)
}

// split yields each batch of rows with only the columns that go into files, and with the partition of each row.
func (p *partitioner) split(rows array.RecordReader) iter.Seq2[fanout.Batch[*partition], error] {
	return func(yield func(fanout.Batch[*partition], error) bool) {
		for rows.Next() {
			partitions, err := p.partitionsOf(rows.RecordBatch())
			fileColumns := rowedit.SelectColumns(rows.RecordBatch(), p.isInFiles)
			more := yield(fanout.Batch[*partition]{Rows: fileColumns, Partitions: partitions}, err)
			fileColumns.Release()
			if !more {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(fanout.Batch[*partition]{}, err)
		}
	}
}

// An appendTextFunc appends the text of one row of a column to dst.
type appendTextFunc = func(dst []byte, row int) []byte

// partitionsOf returns the partition of each row. It tells rows apart by the text of their
// keys, and formats the names of folders only for the first row of each partition.
func (p *partitioner) partitionsOf(batch arrow.RecordBatch) (_ []*partition, err error) {
	appendText := make([]appendTextFunc, len(p.keys))
	for k, index := range p.keyColumns {
		if appendText[k], err = render.Text(batch.Column(index)); err != nil {
			return nil, err
		}
	}
	partitions := make([]*partition, batch.NumRows())
	var encoded []byte
	for row := range partitions {
		encoded = encoded[:0]
		for k, index := range p.keyColumns {
			if batch.Column(index).IsValid(row) {
				encoded = append(appendText[k](encoded, row), 1) // The 1 tells an empty string from NULL.
			}
			encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))) // This marks where the value ends.
		}
		target := p.partitions[string(encoded)]
		if target == nil {
			if len(p.partitions) == maxPartitions {
				return nil, connector.Errorf(connector.ErrLimit, "the rows would go to more than %d folders", maxPartitions)
			}
			target = p.newPartition(batch, row, appendText)
			p.partitions[string(encoded)] = target
		}
		partitions[row] = target
	}
	return partitions, nil
}

func (p *partitioner) newPartition(batch arrow.RecordBatch, row int, appendText []appendTextFunc) *partition {
	var folders strings.Builder
	for k, key := range p.keys {
		name := union.NullPartitionFolder(key)
		if batch.Column(p.keyColumns[k]).IsValid(row) {
			value := string(appendText[k](nil, row))
			p.inferredKeyTypes[k].Add(value)
			name = union.PartitionFolder(key, value)
		}
		folders.WriteString(name + "/")
	}
	return &partition{folders: folders.String()}
}

// checkKeyTypes refuses a key column that would be read back from the names of its folders with another type.
func (p *partitioner) checkKeyTypes(schema *arrow.Schema) error {
	var alreadyInferred connector.Columns
	if p.folder.openErr == nil {
		alreadyInferred = p.folder.opened.Layout().Options.Inferred
	}
	for k, key := range p.keys {
		isAllNull := p.inferredKeyTypes[k] == union.PartitionTypeGuess{}
		isDeclared := slices.Contains(p.folder.table.Columns.Names(), key)
		if p.isInFiles(key) || isAllNull || isDeclared {
			continue
		}
		written, err := connector.TypeOf(schema.Field(p.keyColumns[k]).Type)
		if err != nil {
			return err
		}
		readBack := p.inferredKeyTypes[k].Type()
		// This connection goes on using a type that it has already inferred, so that type must agree too.
		if i := slices.Index(alreadyInferred.Names(), key); i >= 0 && readBack == written {
			readBack = alreadyInferred[i].Type
		}
		if readBack != written {
			return keyTypeError(key, readBack, written)
		}
	}
	return nil
}

func keyTypeError(key string, readBack, written connector.Type) error {
	return connector.Errorf(connector.ErrInvalid,
		"column %q names folders, and would read back as %s in place of %s; declare its type in columns", key, readBack, written)
}
