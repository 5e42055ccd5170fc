package local

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/union"
)

// inferredKeys tracks the types that a reader would infer for a table's partition columns, as members come and go.
// It covers the columns whose type depends on the names of folders: those that are neither declared nor in the files.
type inferredKeys struct {
	prefix string // of the members' paths
	keys   []inferredKey
}

type inferredKey struct {
	name     string
	original connector.Type // before any member came or went

	// members counts, for each type that one folder's name suggests, the members in such folders.
	members map[connector.Type]int
}

// newInferredKeys starts from the members of an opened table.
func newInferredKeys(folder *folderTable) *inferredKeys {
	k := &inferredKeys{prefix: folder.pinned.Prefix()}
	for _, name := range folder.opened.Keys() {
		if !folder.opened.InFiles(name) && !slices.Contains(folder.table.Columns.Names(), name) {
			k.keys = append(k.keys, inferredKey{name: name, members: map[connector.Type]int{}})
		}
	}
	for _, member := range folder.pinned.Files {
		k.add(member.Path)
	}
	for i := range k.keys {
		k.keys[i].original, _ = k.keys[i].inferredType()
	}
	return k
}

func (k *inferredKeys) add(path string)    { k.count(path, 1) }
func (k *inferredKeys) remove(path string) { k.count(path, -1) }

func (k *inferredKeys) count(path string, change int) {
	for _, key := range k.keys {
		if value, hasValue := union.PartitionValue(path[len(k.prefix):], key.name); hasValue {
			var guess union.PartitionTypeGuess
			guess.Add(value)
			if key.members[guess.Type()] += change; key.members[guess.Type()] == 0 {
				delete(key.members, guess.Type())
			}
		}
	}
}

// inferredType combines the types as [union.PartitionTypeGuess] does. hasValues is false if every member has NULL.
func (k inferredKey) inferredType() (_ connector.Type, hasValues bool) {
	if len(k.members) == 1 {
		for only := range k.members {
			return only, true
		}
	}
	return connector.String, len(k.members) > 0
}

// checkUnchanged fails if a column has values, and would be read with another type than before.
func (k *inferredKeys) checkUnchanged() error {
	for _, key := range k.keys {
		if now, hasValues := key.inferredType(); hasValues && now != key.original {
			return keyTypeError(key.name, now, key.original)
		}
	}
	return nil
}

// dependOn reports whether some column would be read with another type without the member at path.
func (k *inferredKeys) dependOn(path string) bool {
	k.remove(path)
	defer k.add(path)
	return slices.ContainsFunc(k.keys, func(key inferredKey) bool {
		now, _ := key.inferredType()
		return now != key.original
	})
}
