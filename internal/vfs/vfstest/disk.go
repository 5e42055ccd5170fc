package vfstest

import (
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A disk is the tree of files behind a Sim and its Direct views. It resolves names, and copies itself for a crash.
type disk struct {
	mu      sync.Mutex
	root    *node
	changes []*change // since the last SyncAll, in order
	clock   int64
	open    map[*node]int
	locks   map[*lock]bool
}

func newDisk(root *node, clock int64) *disk {
	return &disk{root: root, clock: clock, open: map[*node]int{}, locks: map[*lock]bool{}}
}

// A node is a file, a folder or a link.
type node struct {
	info vfs.Info // except for Size, which is that of data

	data, durable []byte // a link's data is its target
	syncFailed    bool

	entries, checkpoint map[string]*node // of a directory: now, and at the last SyncAll
}

func (n *node) walk(visit func(*node)) {
	if n != nil {
		visit(n)
		for _, child := range n.entries {
			child.walk(visit)
		}
	}
}

func (n *node) stat() vfs.Info {
	info := n.info
	info.Size = int64(len(n.data))
	return info
}

// An entry is a name in a folder, and its node or nil.
type entry struct {
	dir  *node // nil if the folder does not exist
	base string
	node *node
}

// withNode returns the same name with another node.
func (e entry) withNode(n *node) entry { return entry{e.dir, e.base, n} }

// find looks up name, and also returns it with its links resolved. It follows a link in the last
// element only if followLast is set.
func (d *disk) find(name string, followLast bool) (entry, string, error) {
	outside := connector.Errorf(connector.ErrOutsideRoot, "leads outside the root")
	for range 8 {
		if name = path.Clean(name); path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../") {
			return entry{}, "", outside
		}
		e, rest := entry{node: d.root}, name
		for name != "." && rest != "" && (e.node == nil || e.node.info.Mode&fs.ModeSymlink == 0) {
			if e = (entry{dir: e.node}); e.dir == nil || !e.dir.info.Mode.IsDir() {
				return entry{}, name, nil
			}
			e.base, rest, _ = strings.Cut(rest, "/")
			e.node = e.dir.entries[e.base]
		}
		if e.node == nil || e.node.info.Mode&fs.ModeSymlink == 0 || rest == "" && !followLast {
			return e, name, nil
		}
		if path.IsAbs(string(e.node.data)) {
			return entry{}, "", outside
		}
		name = path.Join(strings.TrimSuffix(name, rest), "..", string(e.node.data), rest)
	}
	return entry{}, "", connector.Errorf(connector.ErrInvalid, "too many links")
}

// existing finds a name that must exist.
func (d *disk) existing(name string, followLast bool) (entry, error) {
	e, _, err := d.find(name, followLast)
	if err == nil && e.node == nil {
		err = fs.ErrNotExist
	}
	return e, err
}

// vacant finds a name that must be free, in a folder that exists.
func (d *disk) vacant(name string) (entry, error) {
	e, _, err := d.find(name, false)
	switch {
	case err != nil:
	case e.node != nil:
		err = fs.ErrExist
	case e.dir == nil:
		err = fs.ErrNotExist
	}
	return e, err
}

func (d *disk) folder(name string) (*node, error) {
	e, err := d.existing(name, true)
	if err == nil && !e.node.info.Mode.IsDir() {
		err = fs.ErrNotExist
	}
	return e.node, err
}
