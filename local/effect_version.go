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

// impliedVersions returns the versions at which rows were read from the file or table at
// path, under any of its names and roots, and also as a member of a folder or a glob.
func (c *Conn) impliedVersions(rows array.RecordReader, path string) (versions []string) {
	origins := localOrigins(rows)
	if len(origins) == 0 {
		return nil
	}
	resolver := c.newOriginResolver()
	target := resolver.resolve(connector.Origin{Root: c.root, Resource: path})
	for _, origin := range origins {
		if resolver.resolve(origin) == target {
			versions = append(versions, origin.Version)
		}
	}
	return versions
}

// localOrigins returns the origins of rows that lie on this machine.
func localOrigins(rows array.RecordReader) []connector.Origin {
	reader, ok := rows.(*connector.Reader)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(reader.Origins()), func(origin connector.Origin) bool { return origin.Root == "" })
}

// An originResolver finds where origins lie under the root of a connection.
type originResolver struct {
	conn      *Conn
	realRoots map[string]string
}

func (c *Conn) newOriginResolver() originResolver { return originResolver{c, map[string]string{}} }

// resolve returns the path of an origin under the root, with links followed, or "" if it
// lies elsewhere. It makes no system call for a member, since a glob may have very many.
func (r originResolver) resolve(origin connector.Origin) string {
	isResolved := origin.MemberOf != ""
	if origin.Root == r.conn.root {
		if !isResolved {
			if resolved, err := r.conn.fs.Resolve(origin.Resource); err == nil {
				return resolved
			}
		}
		return origin.Resource
	}
	absolute := filepath.Join(r.realRoot(origin.Root), origin.Resource)
	if !isResolved {
		absolute = realPath(origin.Root, origin.Resource)
	}
	relative, err := filepath.Rel(r.realRoot(r.conn.root), absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return ""
	}
	return filepath.ToSlash(relative)
}

func (r originResolver) realRoot(root string) string {
	if r.realRoots[root] == "" {
		r.realRoots[root] = realPath(root, ".")
	}
	return r.realRoots[root]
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
