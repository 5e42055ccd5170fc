package local

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// impliedVersion returns the version at which rows were read from the file at
// path, under any of its names and roots, or "" if they come from elsewhere.
func (c *Conn) impliedVersion(rows array.RecordReader, path string) string {
	reader, ok := rows.(*connector.Reader)
	if !ok {
		return ""
	}
	for _, origin := range reader.Origins() {
		if c.isReadOf(origin, path) {
			return origin.Version
		}
	}
	return ""
}

// isReadOf tells whether origin names the file at path.
func (c *Conn) isReadOf(origin connector.Origin, path string) bool {
	if origin.Root == "" {
		return false
	}
	from, _ := c.fs.Resolve(origin.Resource)
	to, _ := c.fs.Resolve(path) // If that fails, so does the effect.
	if origin.Root != c.root {
		from, to = realPath(origin.Root, origin.Resource), realPath(c.root, path)
	}
	return from == to
}

// realPath follows the links in a path, or those of its root if the file is gone.
func realPath(root, path string) string {
	if target, err := filepath.EvalSymlinks(filepath.Join(root, path)); err == nil {
		return target
	}
	target, _ := filepath.EvalSymlinks(root)
	return filepath.Join(cmp.Or(target, root), path)
}

// blameWriter replaces a complaint about a table's content by connector.ErrChanged
// if the file is no longer at the versions that the host read. Another writer may
// have left it half written or with other columns, and the host should read again.
func (r *run) blameWriter(ctx context.Context, err error, path string, versions []string) error {
	if !errors.Is(err, connector.ErrParse) && !errors.Is(err, connector.ErrInvalid) && !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	for _, version := range versions {
		if version == "" {
			continue
		}
		if object, gone := r.store.Open(ctx, path, version); gone == nil {
			object.Close()
		} else if errors.Is(gone, connector.ErrChanged) {
			return gone
		}
	}
	return err
}

// asConflict turns the kinds of error that only another writer can cause into
// the one on which a host retries.
func asConflict(err error, kinds ...error) error {
	if slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
		return connector.Errorf(connector.ErrConflict, "another writer came first: %s", err.Error())
	}
	return err
}
