package disk

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// sortByPath sorts files by their paths. It keeps the first eight bytes after their common prefix
// as a number beside each file, so that most comparisons follow no pointer.
func sortByPath(files []*File) {
	type keyedFile struct {
		key  uint64
		file *File
	}
	prefixLength := sharedPrefix(files)
	keys := make([]keyedFile, len(files))
	for i, f := range files {
		var word [8]byte
		copy(word[:], f.Path[prefixLength:])
		keys[i] = keyedFile{binary.BigEndian.Uint64(word[:]), f}
	}
	slices.SortFunc(keys, func(a, b keyedFile) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return strings.Compare(a.file.Path, b.file.Path)
	})
	for i, k := range keys {
		files[i] = k.file
	}
}

// sharedPrefix returns the length of the longest prefix that all the paths have in common.
func sharedPrefix(files []*File) int {
	if len(files) == 0 {
		return 0
	}
	prefix := files[0].Path
	for _, f := range files {
		for !strings.HasPrefix(f.Path, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return len(prefix)
}
