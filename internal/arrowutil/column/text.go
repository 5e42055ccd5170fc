package column

import (
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

func toText(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
	return renderStrings(mem, in, render.Text)
}

type renderer func(arrow.Array) (render.Func, error)

// renderStrings returns the text of each row as an array of strings.
func renderStrings(mem memory.Allocator, in arrow.ArrayData, r renderer) (arrow.ArrayData, error) {
	arr := array.MakeFromData(in)
	defer arr.Release()
	f, err := r(arr)
	if err == nil {
		return buildBlobs[int32](mem, in, textType, f)
	}
	// A renderer validates all of a nested array's memory, including parts that no row uses. So try again with
	// a compact copy. If that fails too, the shortest prefix that fails ends with the bad row.
	all := make([]int32, in.Len())
	for i := range all {
		all[i] = int32(i)
	}
	renderPrefix := func(n int) (arrow.ArrayData, error) {
		compact := Take(mem, arr, all[:n])
		defer compact.Release()
		f, err := r(compact)
		if err != nil {
			return nil, err
		}
		return buildBlobs[int32](mem, compact.Data(), textType, f)
	}
	if out, err := renderPrefix(len(all)); err == nil {
		return out, nil
	}
	row, _ := slices.BinarySearchFunc(all, 0, func(row int32, _ int) int {
		out, err := renderPrefix(int(row) + 1)
		if err != nil {
			return 1
		}
		out.Release()
		return -1
	})
	if row == len(all) {
		return nil, connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return nil, errDoesNotFit(in, row, textType)
}

// exactText is like render.Text, but formats a float as the decimal that it stands for, and does not
// validate strings.
func exactText(arr arrow.Array) (render.Func, error) {
	switch arr := arr.(type) {
	case *array.Float32:
		return func(dst []byte, row int) []byte { return appendFloat(dst, float64(arr.Value(row)), 32) }, nil
	case *array.Float64:
		return func(dst []byte, row int) []byte { return appendFloat(dst, arr.Value(row), 64) }, nil
	case array.StringLike:
		return func(dst []byte, row int) []byte { return append(dst, arr.Value(row)...) }, nil
	}
	return render.Text(arr)
}

// appendFloat formats f as a filter does: a large whole number gets all its digits.
func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.Abs(f) >= 1<<24 && f == math.Trunc(f) {
		return append(dst, connector.LiteralOf(f).Text...)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, bits)
}
