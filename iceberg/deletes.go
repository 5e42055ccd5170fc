package iceberg

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
)

// A deleteFilter has the loaded deletes of one data file. It is safe for concurrent use.
type deleteFilter struct {
	task      *scanTask
	positions *roaring64.Bitmap // nil if no position is deleted
	keys      []deletedKeys     // one for each of task.equalityDeletes
}

func loadDeletes(task *scanTask) (*deleteFilter, error) {
	f := &deleteFilter{task: task}
	for _, file := range task.positionDeletes {
		byDataFile, err := file.load()
		if err != nil {
			return nil, err
		}
		switch positions := byDataFile[task.FilePath()]; {
		case positions == nil:
		case f.positions == nil:
			f.positions = positions
		default:
			f.positions = roaring64.Or(f.positions, positions) // The loaded bitmaps are shared, so this makes a new one.
		}
	}
	for _, set := range task.equalityDeletes {
		keys, err := set.load()
		if err != nil {
			return nil, err
		}
		f.keys = append(f.keys, keys)
	}
	return f, nil
}

func (f *deleteFilter) isEmpty() bool { return f.positions == nil && f.keys == nil }

// keyColumns returns the columns that liveRows needs.
func (f *deleteFilter) keyColumns() (columns []field) {
	for _, set := range f.task.equalityDeletes {
		columns = append(columns, set.columns()...)
	}
	return columns
}

// liveRows returns the numbers of the rows that are not deleted, in a batch of n rows that starts
// at a position in the file.
func (f *deleteFilter) liveRows(start int64, n int, keyColumns []arrow.Array) []int32 {
	rows := sequence[int32](n)
	if f.positions != nil {
		deleted := f.positions.Iterator()
		deleted.AdvanceIfNeeded(uint64(start))
		for deleted.HasNext() && deleted.PeekNext() < uint64(start)+uint64(n) {
			rows[deleted.Next()-uint64(start)] = -1
		}
		rows = slices.DeleteFunc(rows, func(row int32) bool { return row < 0 })
	}
	writtenAt := f.task.sequenceNumber
	for i, set := range f.task.equalityDeletes {
		keyOf, deletedAt := set.keyReader(keyColumns), f.keys[i]
		rows = slices.DeleteFunc(rows, func(row int32) bool { return deletedAt[string(keyOf(int(row)))] > writtenAt })
		keyColumns = keyColumns[len(set.keyPaths):]
	}
	return rows
}
