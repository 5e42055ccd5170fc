package iceberg

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"
)

// A partitioner computes the partition of each row that is written.
type partitioner struct {
	spec   *partitionSpec
	fields []partitionSource // one for each field of spec
	byKey  map[string]*partitionQueue
}

// A partitionSource says how to compute one partition field. It is empty for a void field.
type partitionSource struct {
	path      fieldPath
	column    int // the position of the path's column in a batch
	transform cellTransform
}

// newPartitioner takes a spec that is writable.
func newPartitioner(columns []field, spec *partitionSpec) (*partitioner, error) {
	p := &partitioner{spec: spec, fields: make([]partitionSource, len(spec.Fields)), byKey: map[string]*partitionQueue{}}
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

// split adds the number of each row to the pendingRows of its partition's queue, and returns the
// queues that got any. If there is only one, it gets the whole batch, whatever its pendingRows are.
func (p *partitioner) split(batch arrow.RecordBatch) (queues []*partitionQueue) {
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
		q := p.byKey[string(key)]
		if q == nil {
			q = p.newQueue(cells, valid)
			p.byKey[string(key)] = q
		}
		if q.pendingRows == nil {
			queues = append(queues, q)
		}
		q.pendingRows = append(q.pendingRows, int32(row))
	}
	return queues
}

func (p *partitioner) newQueue(cells [][]byte, valid []bool) *partitionQueue {
	q := &partitionQueue{partition: make([]ice.Literal, len(cells))}
	for i, cell := range cells {
		if valid[i] { // The literal may keep the bytes, and the cell is about to be overwritten.
			q.partition[i] = decodeLiteral(p.spec.Fields[i].resultType, append([]byte{}, cell...))
		}
	}
	return q
}
