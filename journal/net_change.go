package journal

import (
	"cmp"
	"slices"

	"github.com/berthdata/berth/connector"
)

// A netChange reduces the puts, removals and moves of a transaction to one change for each path. The
// states between its steps are never published, so recovery need not know in which order they came.
type netChange struct {
	disk            disk
	metadataNameFor func(path string) string // may be nil

	paths    []*pathChange // in the order in which they were first changed
	byPath   map[string]*pathChange
	dirs     map[string]bool        // the directories above the paths
	carriers map[string]*pathChange // for each name of metadata, the path that publishes it
}

// A pathChange is what a transaction finds at a path, and what it leaves there.
type pathChange struct {
	path                       storedPath
	requestedFrom, requestedTo storedPath

	before   *fileState // nil if the path is free
	after    content
	metadata []Metadata

	isOnlyChecked bool // the steps have required the file to be unchanged, and have done nothing else with it
}

// staysFree reports whether the path has no file before the transaction, and none after it.
func (c *pathChange) staysFree() bool { return c.before == nil && c.after.file == nil }

// A content is a file that a transaction leaves at a path. The zero value leaves the path free.
type content struct {
	file   *fileState
	slot   string      // where it is staged, if it is a new file
	origin *pathChange // where it lies before the transaction, if it is one of the user's files
}

func newNetChange(d disk, metadataNameFor func(string) string) netChange {
	return netChange{
		disk: d, metadataNameFor: metadataNameFor,
		byPath: map[string]*pathChange{}, dirs: map[string]bool{}, carriers: map[string]*pathChange{},
	}
}

// locate returns where the file that a step renames lies until the transaction is applied.
func (n *netChange) locate(step *item) string {
	source := step.renameSource()
	switch change := n.byPath[source]; {
	case change == nil:
		return source
	case change.after.origin != nil:
		return string(change.after.origin.path)
	default:
		return change.after.slot
	}
}

// add applies a put, a removal or a move to the paths as the earlier steps have left them.
func (n *netChange) add(step *item) error {
	if step.CheckOnly {
		isNew := n.byPath[string(step.To)] == nil
		change, err := n.at(step.To, step.File)
		if err == nil {
			change.isOnlyChecked = change.isOnlyChecked || isNew
			change.requestedTo = cmp.Or(change.requestedTo, step.RequestedTo)
		}
		return err
	}
	arriving := content{file: step.File, slot: step.slot}
	if !step.isPut() {
		source, err := n.at(step.From, step.File)
		if err != nil {
			return err
		}
		if source.isOnlyChecked { // Table metadata knows a file by its SHA-256 sum, which a check does not compute.
			if !source.before.hasSameStat(step.File) {
				return errChanged(string(step.From))
			}
			source.before, source.after.file = step.File, step.File
		}
		source.requestedFrom = cmp.Or(source.requestedFrom, step.RequestedFrom)
		arriving = n.replace(source, content{})
	}
	if step.isRemoval() {
		return n.drop(arriving)
	}
	destination, err := n.at(step.To, step.Replaces)
	if err != nil {
		return err
	}
	destination.requestedTo = cmp.Or(destination.requestedTo, step.RequestedTo)
	return n.drop(n.replace(destination, arriving))
}

// at returns the change of a path at which a step has seen a file, or nil.
func (n *netChange) at(name storedPath, seen *fileState) (*pathChange, error) {
	if change := n.byPath[string(name)]; change != nil {
		// A commit that is dissolved may remove a file that it has not seen.
		if seen != nil && (change.after.file == nil || change.after.file.Inode != seen.Inode) {
			return nil, errChanged(string(name))
		}
		return change, nil
	}
	// Directories are made before the commit point, when the old files are still in place.
	errCollision := func(name string) error {
		return connector.Errorf(connector.ErrInvalid, "%q cannot be both a file and a folder within one transaction", name)
	}
	if n.dirs[string(name)] {
		return nil, errCollision(string(name))
	}
	for dir := range ancestors(string(name)) {
		if n.dirs[dir] {
			break
		}
		if n.byPath[dir] != nil {
			return nil, errCollision(dir)
		}
		n.dirs[dir] = true
	}
	change := &pathChange{path: name, before: seen}
	if seen != nil {
		change.after = content{file: seen, origin: change}
	}
	n.paths = append(n.paths, change)
	n.byPath[string(name)] = change
	return change, nil
}

// replace puts new content at a path, and returns what was there. The metadata that describes the
// old file goes with it. Other metadata, such as a table's declaration, stays.
func (n *netChange) replace(change *pathChange, arriving content) (old content) {
	old, change.after, change.isOnlyChecked = change.after, arriving, false
	if len(change.metadata) > 0 && n.metadataNameFor != nil {
		n.detach([]Metadata{{Name: n.metadataNameFor(string(change.path))}})
	}
	return old
}

// drop removes a staged file that no path will get. It may hold rows that a later step has purged.
func (n *netChange) drop(unused content) error {
	if unused.slot == "" {
		return nil
	}
	return n.disk.Remove(unused.slot)
}

// attach publishes metadata with the change of a path, in place of any other under the same names.
func (n *netChange) attach(name string, metadata []Metadata) {
	n.detach(metadata)
	if change := n.byPath[name]; change != nil {
		change.metadata = append(change.metadata, metadata...)
		for _, m := range metadata {
			n.carriers[m.Name] = change
		}
	}
}

// detach forgets whatever is attached under the names of metadata.
func (n *netChange) detach(metadata []Metadata) {
	for _, m := range metadata {
		if carrier := n.carriers[m.Name]; carrier != nil {
			carrier.metadata = slices.DeleteFunc(carrier.metadata, func(old Metadata) bool { return old.Name == m.Name })
			delete(n.carriers, m.Name)
		}
	}
}

// rehomeMetadata moves the metadata of the paths that stay free, and so get no member, to a path that changes.
// Otherwise a table that is replaced and then dropped would keep the declaration that it had at first.
func (n *netChange) rehomeMetadata() {
	i := slices.IndexFunc(n.paths, func(c *pathChange) bool { return !c.staysFree() && c.after.origin != c })
	if i < 0 { // No file changes, but the metadata of one that stays is published too.
		i = slices.IndexFunc(n.paths, func(c *pathChange) bool { return !c.staysFree() })
	}
	for _, c := range n.paths {
		if i >= 0 && c.staysFree() && len(c.metadata) > 0 {
			n.attach(string(n.paths[i].path), slices.Clone(c.metadata))
		}
	}
}

// members returns the items that make the change. No two of them have a path in common.
//
// A file that moves to a free path, and leaves its old path free, is simply renamed. Any other move is split
// into a put of a hard link to the file, and whatever becomes of the old path.
func (n *netChange) members(newSlot func() string) []*item {
	n.rehomeMetadata()
	isRenamed := map[*pathChange]bool{}
	for _, c := range n.paths {
		if origin := c.after.origin; origin != nil && c.before == nil && origin.after.file == nil && len(origin.metadata) == 0 {
			isRenamed[origin] = true
		}
	}
	members := make([]*item, 0, len(n.paths)-len(isRenamed))
	for _, c := range n.paths {
		if isRenamed[c] || c.staysFree() {
			continue
		}
		member := &item{To: c.path, RequestedTo: c.requestedTo, File: c.after.file, Metadata: c.metadata, slot: c.after.slot}
		switch origin := c.after.origin; {
		case c.after.file == nil:
			member = &item{From: c.path, RequestedFrom: c.requestedFrom, File: c.before, Metadata: c.metadata}
		case origin == nil:
			member.Replaces = c.before
		case origin == c:
			member.CheckOnly = true
		case isRenamed[origin]:
			member.From, member.RequestedFrom = origin.path, origin.requestedFrom
		default:
			// The state is copied because members are checked in parallel.
			member.Source, member.File, member.Replaces = origin.path, new(*c.after.file), c.before
		}
		if member.slot == "" {
			member.slot = newSlot()
		}
		members = append(members, member)
	}
	return members
}
