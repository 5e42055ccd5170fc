package iceberg

import (
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/internal/arrowutil/fanout"
)

// A partitionTuple has a value for each field of a spec. A partitioner makes one for each
// partition, so its address identifies the partition.
type partitionTuple struct{ values []ice.Literal }

// A partitioner computes the partition of each row that is written.
type partitioner struct {
	spec   *partitionSpec
	fields []partitionSource // one for each field of spec
	byKey  map[string]*partitionTuple
}

// A partitionSource says how to compute one partition field. It is empty for a void field.
type partitionSource struct {
	path      fieldPath
	column    int // the position of the path's column in a batch
	transform cellTransform
}

// newPartitioner takes a spec that is writable.
func newPartitioner(columns []field, spec *partitionSpec) (*partitioner, error) {
	p := &partitioner{spec: spec, fields: make([]partitionSource, len(spec.Fields)), byKey: map[string]*partitionTuple{}}
	for i, f := range spec.Fields {
		if f.isVoid() {
			continue
		}
		path := findField(columns, f.SourceID())
		if path == nil {
			return nil, fmt.Errorf("the partition field %q has no column", f.Name)
		}
		p.fields[i] = partitionSource{path: path, column: indexOfFieldID(columns, path.column().ID), transform: newCellTransform(f)}
	}
	return p, nil
}

// split yields each batch with the partitions of its rows.
func (p *partitioner) split(rows batchSeq) iter.Seq2[fanout.Batch[*partitionTuple], error] {
	return func(yield func(fanout.Batch[*partitionTuple], error) bool) {
		var partitions []*partitionTuple
		for batch, err := range rows {
			if partitions = partitions[:0]; err == nil && batch.NumRows() > 0 {
				partitions = p.appendPartitions(partitions, batch)
			}
			if !yield(fanout.Batch[*partitionTuple]{Rows: batch, Partitions: partitions}, err) {
				return
			}
		}
	}
}

// appendPartitions appends the partition of each row, or a single one if the table is not partitioned.
func (p *partitioner) appendPartitions(partitions []*partitionTuple, batch arrow.RecordBatch) []*partitionTuple {
	readers := make([]cellReader, len(p.fields))
	for i, f := range p.fields {
		readers[i] = readNullCell
		if f.path != nil {
			readers[i] = newCellReader(f.path, batch.Column(f.column))
		}
	}
	n := int(batch.NumRows())
	if len(readers) == 0 { // The table is not partitioned, so the first row stands for all.
		n = 1
	}
	var key []byte
	cells, valid := make([][]byte, len(readers)), make([]bool, len(readers))
	for row := range n {
		key = key[:0]
		for i, read := range readers {
			if cells[i], valid[i] = read(cells[i][:0], row); valid[i] {
				cells[i] = p.fields[i].transform(cells[i])
			}
			key = appendKeyPart(key, cells[i], valid[i])
		}
		tuple := p.byKey[string(key)]
		if tuple == nil {
			tuple = p.newTuple(cells, valid)
			p.byKey[string(key)] = tuple
		}
		partitions = append(partitions, tuple)
	}
	return partitions
}

func (p *partitioner) newTuple(cells [][]byte, valid []bool) *partitionTuple {
	values := make([]ice.Literal, len(cells))
	for i, cell := range cells {
		if valid[i] { // The literal may keep the bytes, and the cell is about to be overwritten.
			values[i] = decodeLiteral(p.spec.Fields[i].resultType, append([]byte{}, cell...))
		}
	}
	return &partitionTuple{values}
}
