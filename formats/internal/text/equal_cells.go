package text

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats/internal/raw"
)

// This file finds the cells to which an update gives the value that they already have. Those keep
// their text, since writing the value again would turn 1.10 into 1.1, a change that no diff shows.

// keepEqualCells makes the patcher leave alone each cell that is read as exactly its new value.
// rows are the rows of b that get the new values. Only their cells are decoded.
func (p *rowPatcher) keepEqualCells(d *blockDecoder, b *raw.Block, rows []int32) {
	updated := raw.NewBlock(b.Text, b.Final)
	defer func() {
		updated.Text = nil // It belongs to b.
		updated.Release()
	}()
	for _, row := range rows {
		updated.Rows = append(updated.Rows, b.Rows[row])
		updated.Cells = append(updated.Cells, b.Cells[int(row)*p.src.Fields:][:p.src.Fields]...)
	}
	for _, patch := range p.patches {
		patch.isKept = findEqualCells(d, updated, patch.column, patch.values)
	}
}

// findEqualCells reports for each row of b whether a column's cell is read as the same row of values.
// It returns nil if none is. A cell at which a read would fail equals no value, so that an update can
// repair it. It overwrites the faults of b.
func findEqualCells(d *blockDecoder, b *raw.Block, c tableColumn, values arrow.Array) (isEqual []bool) {
	cells, decoded := c.decode(d.table.src, b, values.DataType(), d.mem)
	old := arrayOf(decoded.Data)
	defer old.Release()

	areIdentical := identicalValues(old, values)
	for row := range b.Rows {
		if areIdentical(row, row) {
			if isEqual == nil {
				isEqual = make([]bool, len(b.Rows))
			}
			isEqual[row] = true
		}
	}
	if isEqual == nil {
		return nil
	}
	for _, row := range decoded.BadRows {
		isEqual[row] = false
	}
	// These checks stop at their first fault, such as an amount in a second currency. So no later cell is known to be good.
	b.Faults = nil
	d.checkNumbers(b, c, cells, decoded)
	for _, fault := range b.Faults {
		clear(isEqual[b.RowsBefore(fault.Start):])
	}
	return isEqual
}

// identicalValues returns a function that compares a[i] with b[j]. The arrays must have the same type, which is
// that of a column of a text file. NULL equals only NULL, NaN equals NaN, and -0 does not equal 0.
func identicalValues(a, b arrow.Array) func(i, j int) bool {
	if extension, ok := a.(array.ExtensionArray); ok {
		return identicalValues(extension.Storage(), b.(array.ExtensionArray).Storage())
	}
	areIdentical := identicalNonNulls(a, b)
	if a.NullN() == 0 && b.NullN() == 0 {
		return areIdentical
	}
	return func(i, j int) bool {
		if a.IsNull(i) || b.IsNull(j) {
			return a.IsNull(i) && b.IsNull(j)
		}
		return areIdentical(i, j)
	}
}

func identicalNonNulls(a, b arrow.Array) func(i, j int) bool {
	switch a := a.(type) {
	case *array.Boolean:
		b := b.(*array.Boolean)
		return func(i, j int) bool { return a.Value(i) == b.Value(j) }
	case *array.String:
		b := b.(*array.String)
		return func(i, j int) bool { return a.Value(i) == b.Value(j) }
	case *array.Binary:
		b := b.(*array.Binary)
		return func(i, j int) bool { return bytes.Equal(a.Value(i), b.Value(j)) }
	case *array.Float64:
		b := b.(*array.Float64)
		return func(i, j int) bool {
			x, y := a.Value(i), b.Value(j)
			return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
		}
	case *array.List:
		return identicalLists(a, b.(*array.List))
	case *array.Struct:
		return identicalStructs(a, b.(*array.Struct))
	}
	// Every other type has a fixed width. Arrow keeps its values in buffer 1, after the validity bitmap.
	width := a.DataType().(arrow.FixedWidthDataType).Bytes()
	valuesOf := func(arr arrow.Array) []byte {
		if buffer := arr.Data().Buffers()[1]; buffer != nil {
			return buffer.Bytes()[arr.Data().Offset()*width:]
		}
		return nil // It has no rows.
	}
	x, y := valuesOf(a), valuesOf(b)
	return func(i, j int) bool { return bytes.Equal(x[i*width:][:width], y[j*width:][:width]) }
}

func identicalLists(a, b *array.List) func(i, j int) bool {
	areIdentical := identicalValues(a.ListValues(), b.ListValues())
	return func(i, j int) bool {
		startA, endA := a.ValueOffsets(i)
		startB, endB := b.ValueOffsets(j)
		if endA-startA != endB-startB {
			return false
		}
		for n := range endA - startA {
			if !areIdentical(int(startA+n), int(startB+n)) {
				return false
			}
		}
		return true
	}
}

func identicalStructs(a, b *array.Struct) func(i, j int) bool {
	fields := make([]func(i, j int) bool, a.NumField())
	for n := range fields {
		fields[n] = identicalValues(a.Field(n), b.Field(n))
	}
	return func(i, j int) bool {
		return !slices.ContainsFunc(fields, func(areIdentical func(i, j int) bool) bool { return !areIdentical(i, j) })
	}
}
