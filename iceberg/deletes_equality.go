package iceberg

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"
)

// deletedKeys maps each deleted key to the highest sequence number that deletes it.
type deletedKeys map[string]int64

// An equalityDeleteSet is all the equality delete files of one partition that compare the same
// fields. They are loaded into one map, so a row is looked up once however many files there are.
type equalityDeleteSet struct {
	fieldIDs []int
	keyPaths []fieldPath // one for each of fieldIDs; nil if one of them is not a primitive field of the table

	files             []*manifestEntry
	maxSequenceNumber int64

	// load reads the files when it is first called.
	load func() (deletedKeys, error)
}

// An equalityDeleteIndex has the sets of each partition. Those of an unpartitioned spec apply to
// the whole table, and are under globalDeletes.
type equalityDeleteIndex map[partitionKey][]*equalityDeleteSet

var globalDeletes = partitionKey{specID: -1}

func indexEqualityDeletes(data *dataReader, meta *tableMetadata, deleteFiles []*manifestEntry) equalityDeleteIndex {
	index := equalityDeleteIndex{}
	for _, e := range deleteFiles {
		if e.ContentType() != ice.EntryContentEqDeletes {
			continue
		}
		scope, ids := e.partitionKey(), e.EqualityFieldIDs()
		if e.spec.isUnpartitioned() {
			scope = globalDeletes
		}
		set := find(index[scope], func(s *equalityDeleteSet) bool { return slices.Equal(s.fieldIDs, ids) })
		if set == nil {
			set = &equalityDeleteSet{fieldIDs: ids, keyPaths: equalityKeyPaths(meta, ids)}
			set.load = sync.OnceValues(func() (deletedKeys, error) { return set.read(data) })
			index[scope] = append(index[scope], set)
		}
		set.files = append(set.files, e)
		set.maxSequenceNumber = max(set.maxSequenceNumber, e.sequenceNumber)
	}
	return index
}

// forDataFile returns the sets that apply to a data file, which are those with a file from a later commit.
func (index equalityDeleteIndex) forDataFile(data *manifestEntry) []*equalityDeleteSet {
	sets := slices.Concat(index[globalDeletes], index[data.partitionKey()])
	return slices.DeleteFunc(sets, func(s *equalityDeleteSet) bool { return s.maxSequenceNumber <= data.sequenceNumber })
}

// equalityKeyPaths returns the path to each compared field, which may since have been dropped. Each
// struct on a path keeps only the next field of the path, because a delete file need not have the others.
func equalityKeyPaths(meta *tableMetadata, ids []int) (paths []fieldPath) {
	for _, id := range ids {
		path := meta.findField(id)
		if path == nil || isNested(path.leaf().Type) {
			return nil
		}
		for i := len(path) - 2; i >= 0; i-- {
			path[i].Type = &ice.StructType{FieldList: []field{path[i+1]}}
		}
		paths = append(paths, path)
	}
	return paths
}

func (s *equalityDeleteSet) read(data *dataReader) (deletedKeys, error) {
	if s.keyPaths == nil {
		return nil, errDamaged(data.files.folder.Path, "%s compares the fields %v, which are not columns of single values", s.files[0].FilePath(), s.fieldIDs)
	}
	keys := deletedKeys{}
	for _, e := range s.files {
		err := data.readDeleteFile(e, s.columns(), func(batch arrow.RecordBatch) {
			keyOf := s.keyReader(batch.Columns())
			for row := range int(batch.NumRows()) {
				key := keyOf(row)
				keys[string(key)] = max(keys[string(key)], e.sequenceNumber)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// columns returns the columns that keyReader needs.
func (s *equalityDeleteSet) columns() (columns []field) {
	for _, path := range s.keyPaths {
		columns = append(columns, path.column())
	}
	return columns
}

// keyReader returns a function that gives the key of a row. The key is valid until the next call.
func (s *equalityDeleteSet) keyReader(columns []arrow.Array) func(row int) []byte {
	readers := make([]cellReader, len(s.keyPaths))
	for i, path := range s.keyPaths {
		readers[i] = newCellReader(path, columns[i])
	}
	var key, cell []byte
	return func(row int) []byte {
		key = key[:0]
		for _, read := range readers {
			var valid bool
			cell, valid = read(cell[:0], row)
			key = appendKeyPart(key, cell, valid)
		}
		return key
	}
}
