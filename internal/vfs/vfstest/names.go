package vfstest

import (
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/berthdata/berth/internal/vfs"
)

// Stat implements [vfs.FS].
func (s *Sim) Stat(name string) (vfs.Info, error) { return s.stat(name, true) }

// Lstat implements [vfs.FS].
func (s *Sim) Lstat(name string) (vfs.Info, error) { return s.stat(name, false) }

func (s *Sim) stat(name string, follow bool) (info vfs.Info, err error) {
	err = s.do(Op{Verb: "stat", Name: name}, func() error {
		e, err := s.existing(name, follow)
		if err == nil {
			info = e.node.stat()
		}
		return err
	})
	return info, err
}

// ReadDir implements [vfs.FS]. Its order is by name, so that tests replay.
func (s *Sim) ReadDir(name string) (entries []vfs.Entry, err error) {
	err = s.do(Op{Verb: "list", Name: name}, func() error {
		dir, err := s.folder(name)
		if err != nil {
			return err
		}
		for _, base := range slices.Sorted(maps.Keys(dir.entries)) {
			entries = append(entries, vfs.Entry{Name: base, Info: dir.entries[base].stat()})
		}
		return nil
	})
	return entries, err
}

// Resolve implements [vfs.FS].
func (s *Sim) Resolve(name string) (resolved string, err error) {
	err = s.do(Op{Verb: "resolve", Name: name}, func() (err error) {
		_, resolved, err = s.find(name, true)
		return err
	})
	return resolved, err
}

// Mkdir implements [vfs.FS].
func (s *Sim) Mkdir(name string) error { return s.add("mkdir", name, fs.ModeDir|0o755, "") }

// MkdirPrivate implements [vfs.FS].
func (s *Sim) MkdirPrivate(name string) error { return s.add("mkdir", name, fs.ModeDir|0o700, "") }

// Symlink makes name a link to target.
func (s *Sim) Symlink(target, name string) error {
	return s.add("symlink", name, fs.ModeSymlink|0o777, target)
}

func (s *Sim) add(verb, name string, mode fs.FileMode, data string) error {
	return s.do(Op{Verb: verb, Name: name, Writes: true}, func() error {
		e, err := s.vacant(name)
		if err == nil {
			n := s.newNode(mode)
			n.data, n.durable = []byte(data), []byte(data)
			s.change(e.withNode(n))
		}
		return err
	})
}

// Remove implements [vfs.FS].
func (s *Sim) Remove(name string) error {
	return s.do(Op{Verb: "remove", Name: name, Writes: true}, func() error {
		e, err := s.existing(name, false)
		if err != nil {
			return err
		}
		if len(e.node.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		s.change(e.withNode(nil))
		return nil
	})
}

// Link implements [vfs.FS].
func (s *Sim) Link(from, to string) error {
	return s.do(Op{Verb: "link", Name: from, To: to, Writes: true}, func() error {
		source, err := s.existing(from, false)
		if err != nil {
			return err
		}
		target, err := s.vacant(to)
		if err == nil {
			s.change(target.withNode(source.node))
		}
		return err
	})
}

// Rename implements [vfs.FS].
func (s *Sim) Rename(from, to string, mode vfs.RenameMode) error {
	verb := [...]string{vfs.NoReplace: "rename", vfs.Exchange: "exchange", vfs.Replace: "replace"}[mode]
	return s.do(Op{Verb: verb, Name: from, To: to, Writes: true}, func() error {
		source, err := s.existing(from, false)
		if err != nil {
			return err
		}
		target, _, err := s.find(to, false)
		switch {
		case err != nil:
			return err
		case target.dir == nil, mode == vfs.Exchange && target.node == nil:
			return fs.ErrNotExist
		case mode == vfs.NoReplace && target.node != nil:
			return fs.ErrExist
		case mode == vfs.Exchange:
			s.change(source.withNode(target.node), target.withNode(source.node))
		default:
			s.change(source.withNode(nil), target.withNode(source.node))
		}
		return nil
	})
}

// SyncDir implements [vfs.FS].
func (s *Sim) SyncDir(name string) error {
	return s.do(Op{Verb: "syncdir", Name: name, Writes: true}, func() error {
		dir, err := s.folder(name)
		for _, c := range s.changes {
			c.unsynced = slices.DeleteFunc(c.unsynced, func(n *node) bool { return n == dir })
		}
		return err
	})
}

// Close implements [vfs.FS]. The files stay usable.
func (s *Sim) Close() error { return nil }
