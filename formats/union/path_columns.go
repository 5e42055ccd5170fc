package union

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats"
)

// pathColumns is what can be known of the members without opening them: their paths, and the
// partition values in those paths.
type pathColumns struct {
	members    []Member
	base       string // see Input.Base
	partitions partitionList
}

// keysOf returns the keys of the key=value folders in a member's path.
func (p *pathColumns) keysOf(member int) []string {
	return PartitionKeys(p.members[member].Path[len(p.base):])
}

func (p *pathColumns) hasKey(member int, key string) bool {
	return slices.Contains(p.keysOf(member), key)
}

// prune returns, in ascending order, the members that may match req. bounds gives the statistics
// of a field, with one element for each member.
func (p *pathColumns) prune(req formats.Request, bounds func(field int) formats.Bounds) (kept []int) {
	var mayMatch []bool
	if req.MayMatch != nil {
		mayMatch = req.MayMatch(len(p.members), bounds)
	}
	for member := range p.members {
		if mayMatch == nil || mayMatch[member] {
			kept = append(kept, member)
		}
	}
	return kept
}

// pathArray returns the value of the _file column for each member.
func pathArray(members []Member) arrow.Array {
	paths := array.NewStringBuilder(memory.DefaultAllocator)
	for _, member := range members {
		paths.Append(strings.ToValidUTF8(member.Path, "\uFFFD"))
	}
	return paths.NewArray()
}
