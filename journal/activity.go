package journal

import (
	"cmp"
	"encoding/binary"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/vfs"
)

// An activity says which paths recent transactions have changed. A [Reader] learns from it whether a
// transaction has come between two of its pins.
//
// It is stored in groupsDir, so that one listing tells a reader about unfinished groups too. The file's name
// ends in the number of the last transaction. It is not fsynced, because no reader outlives a power cut.
// It holds little-endian words of 64 bits: forgotten, then each key with its number, then the XXH3 of those words.
type activity struct {
	lastChange map[pathKey]uint64 // the number of the last transaction that changed the paths of a key
	forgotten  uint64             // the transactions up to this one may have changed any path
}

const (
	activityPrefix = "activity."

	// maxActivityKeys limits the file to 256 KiB.
	maxActivityKeys = 16 << 10
)

// A pathKey is the hash of a path. It stands for a change of that very path or of some file below it, or
// for a change of any file below it.
type pathKey uint64

func keyOfPath(name string) pathKey { return pathKey(xxh3.HashString(foldCase(name))) }
func keyOfTree(dir string) pathKey  { return keyOfPath(dir + "/") }

// changedKeys returns the keys for the paths that a transaction changes. If there are many, it
// returns the keys of their directories. A partition's name is data, which a purge may have to erase,
// so a path in a partition counts as its table's directory.
func changedKeys(it *item) map[pathKey]bool {
	keys := map[pathKey]bool{}
	add := func(name string, isTree bool) {
		if i := strings.IndexByte(name, '='); i >= 0 {
			name, isTree = path.Dir(name[:i+1]), true
		}
		key := keyOfPath(name)
		if isTree {
			key = keyOfTree(name)
		}
		if keys[key] {
			return
		}
		keys[key], keys[keyOfPath(name)] = true, true
		for dir := range ancestors(name) {
			keys[keyOfPath(dir)] = true
		}
	}
	for _, commit := range it.commits() {
		add(string(commit.Table.Dir), true)
	}
	isMany := len(it.parts()) > maxPathLocks
	for _, member := range it.parts() {
		if member.CheckOnly && len(member.Metadata) == 0 {
			continue
		}
		for _, name := range member.filePaths() {
			if isMany {
				name = path.Dir(name)
			}
			add(name, isMany)
		}
	}
	return keys
}

// lastChangeOf returns the number of the last transaction that may have changed a file or a directory.
func (a *activity) lastChangeOf(name string) uint64 {
	last := max(a.forgotten, a.lastChange[keyOfPath(name)])
	for dir := range ancestors(name) {
		last = max(last, a.lastChange[keyOfTree(dir)])
	}
	return last
}

func (a *activity) set(key pathKey, number uint64) {
	if a.lastChange == nil {
		a.lastChange = map[pathKey]uint64{}
	}
	a.lastChange[key] = number
}

// lastTransaction finds the number of the last transaction in a listing of groupsDir. It is 0 if there was none.
func lastTransaction(entries []vfs.Entry) (last uint64) {
	for _, e := range entries {
		if digits, ok := strings.CutPrefix(e.Name, activityPrefix); ok {
			number, _ := strconv.ParseUint(digits, 10, 64)
			last = max(last, number)
		}
	}
	return last
}

func activityFile(number uint64) string {
	return groupsDir + "/" + activityPrefix + strconv.FormatUint(number, 10)
}

// readActivity reads the activity up to a transaction. If the file is torn or cannot be read, the result says
// that any path may have changed. The caller must hold the members' lock.
func readActivity(d disk, last uint64) (*activity, error) {
	const wordBytes = 8
	if last == 0 {
		return new(activity), nil
	}
	data, err := d.readFile(activityFile(last))
	if ignore(ignore(err, fs.ErrNotExist), fs.ErrPermission) != nil {
		return nil, err
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[i*wordBytes:]) }
	words := len(data) / wordBytes
	if words < 2 || word(words-1) != xxh3.Hash(data[:(words-1)*wordBytes]) {
		return &activity{forgotten: last}, nil
	}
	a := &activity{forgotten: word(0)}
	for i := 1; i+2 < words; i += 2 {
		a.set(pathKey(word(i)), word(i+1))
	}
	return a, nil
}

func (a *activity) encode() []byte {
	if len(a.lastChange) > maxActivityKeys { // Forget the older half.
		a.forgotten = slices.Sorted(maps.Values(a.lastChange))[len(a.lastChange)/2]
		maps.DeleteFunc(a.lastChange, func(_ pathKey, number uint64) bool { return number <= a.forgotten })
	}
	data := binary.LittleEndian.AppendUint64(nil, a.forgotten)
	for key, number := range a.lastChange {
		data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, uint64(key)), number)
	}
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data))
}

// recordTransaction adds a committed transaction to the activity. The caller must hold the members' lock exclusively.
func recordTransaction(d disk, it *item) error {
	entries, err := listGroups(d)
	if err != nil {
		return err
	}
	last := lastTransaction(entries)
	a, err := readActivity(d, last)
	if err != nil {
		return err
	}
	for key := range changedKeys(it) {
		a.set(key, last+1)
	}
	w, err := d.Create(activityFile(last + 1))
	if err != nil {
		return err
	}
	_, err = w.Write(a.encode())
	if err := cmp.Or(err, w.Close()); err != nil {
		return err
	}
	for _, e := range entries {
		if strings.HasPrefix(e.Name, activityPrefix) {
			_ = d.Remove(groupsDir + "/" + e.Name) // If it stays, the next transaction removes it.
		}
	}
	return nil
}
