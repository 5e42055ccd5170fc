package journal_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

// The smallest tables that need commits and groups. In "ice" and "fresh" the
// newest file vN lists the data files, and "hint" names a vN. In "dir" every file is a member.
var tables = tree{
	"ice/v1": "ice/data/1", "ice/data/1": "rows 1", "ice/hint": "ice/v1",
	"dir/a": "old a", "dir/b": "old b", "dir/c": "old c", "in/b": "bystander",
}

var (
	secondCommit = commit("ice",
		put("ice/data/p/2", "rows 2"), put("ice/list", "a list"), put("ice/v2", "ice/data/p/2 ice/list"),
		put("ice/hint", "ice/v2"), remove("ice/data/1"))
	rewrite = group("dir",
		put("dir/a", "new a").over().attaching("types"), remove("dir/b"), put("dir/c", "unchanged").over(), put("dir/new/d", "new d"))
)

func commit(folder string, parts ...step) step {
	return step{kind: "commit", path: folder, parts: parts}
}
func group(folder string, parts ...step) step { return step{kind: "group", path: folder, parts: parts} }

func transaction(steps ...step) step { return step{kind: "transaction", parts: steps} }

func isVersion(name string) bool { return strings.HasPrefix(path.Base(name), "v") }

func (s step) stage(stage *journal.CommitBuilder) (err error) {
	for _, part := range s.parts {
		switch {
		case err != nil:
		case part.kind == "remove":
			err = stage.Retire(part.path)
		case isVersion(part.path):
			stage.Basis, err = []byte(part.content), stage.Commit(part.path, []byte(part.content))
		case path.Base(part.path) == "hint":
			err = stage.Hint(part.path, []byte(part.content))
		default:
			var w io.WriteCloser
			if w, err = stage.Create(part.path); err == nil {
				_, _ = io.WriteString(w, part.content) // Neither the error nor Close may be missed.
			}
		}
	}
	return err
}

func (s step) change(ctx context.Context, fsys vfs.FS, g *journal.GroupBuilder) (err error) {
	g.Basis, err = members(fsys, s.path)
	for _, part := range s.parts {
		switch member := (&effects.Item{Path: part.path}); {
		case err != nil:
		case part.kind == "remove":
			err = g.Remove(ctx, member, part.Condition)
		default:
			if err = g.Put(ctx, member, part.Condition, part.write); errors.Is(err, journal.ErrUnchanged) {
				err = nil
			}
		}
	}
	return err
}

func members(fsys vfs.FS, folder string) ([]byte, error) {
	files, err := vfstest.ReadTree(fsys, folder)
	return fmt.Append(nil, slices.Sorted(maps.Keys(files))), err
}

// newest returns the name of the last commit file in a folder, or "".
func newest(files tree, folder string) (name string) {
	for other := range files {
		if path.Dir(other) == folder && isVersion(other) {
			name = max(name, other)
		}
	}
	return name
}

func tableOptions(fsys vfs.FS) journal.Options {
	moved := connector.Errorf(connector.ErrConflict, "the table has changed")
	return journal.Options{
		CheckGroup: func(_ context.Context, c journal.Change) error {
			now, err := members(fsys, c.Folder)
			if errors.Is(err, fs.ErrNotExist) || err == nil && string(now) != string(c.Basis) {
				return moved
			}
			return err
		},
		CheckCommit: func(_ context.Context, c journal.Change) error {
			files, err := vfstest.ReadTree(fsys, c.Folder)
			if newest(files, c.Folder) > c.CommitFile {
				return moved
			}
			return err
		},
		FindCommit: func(_ context.Context, c journal.Change) (effects.Status, error) {
			files, err := vfstest.ReadTree(fsys, c.Folder)
			switch last := newest(files, c.Folder); {
			case strings.Contains(files[last], string(c.Basis)):
				return effects.Applied, err
			case last == c.CommitFile:
				return effects.Failed, err
			}
			return effects.Unknown, err
		},
	}
}

// view returns the files that a reader of those tables sees.
func view(fsys vfs.FS) (seen tree, err error) {
	var files tree
	err = journal.New(fsys, journal.Options{}).View(context.Background(), func(overlay journal.Overlay) (err error) {
		files, err = vfstest.ReadTree(fsys, ".")
		if len(overlay) == 0 {
			return err
		}
		private, privateErr := vfstest.ReadTree(fsys, vfs.Private)
		onDisk := with(files, private)
		for name, source := range overlay {
			if delete(files, name); source != "" {
				files[name] = onDisk[source]
			}
		}
		err = errors.Join(err, privateErr)
		return err
	})
	seen = maps.Clone(files)
	for _, folder := range []string{"ice", "fresh"} {
		maps.DeleteFunc(seen, func(name, _ string) bool { return strings.HasPrefix(name, folder+"/") })
		last := newest(files, folder)
		for name := range strings.FieldsSeq(last + " " + files[last]) {
			if seen[name] = files[name]; files[name] == "" {
				err = errors.Join(err, fmt.Errorf("%s refers to %s, which is missing", last, name))
			}
		}
		if hint, ok := files[folder+"/hint"]; ok && files[hint] == "" {
			err = errors.Join(err, fmt.Errorf("the hint is %q", hint))
		}
	}
	return seen, err
}
