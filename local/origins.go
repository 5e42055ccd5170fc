package local

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// impliedVersions returns the versions at which rows were read from the file or table at path.
//
// An effect that writes such rows back requires those versions, so that a read followed by a
// write cannot lose another writer's change. It does not matter through which link, connection,
// folder or glob the rows were read. rows may be nil.
//
// It returns none for a path that earlier effects of a transaction have changed: see [stepPlanner].
func impliedVersions(root *rootDir, rows array.RecordReader, path string) (versions []string) {
	origins := localOrigins(rows)
	if len(origins) == 0 || root.isStaged(path) {
		return nil
	}
	resolver := newOriginResolver(root)
	target := resolver.resolve(connector.Origin{Root: root.path, Resource: path})
	for _, origin := range origins {
		if resolver.resolve(origin) == target {
			versions = append(versions, origin.Version)
		}
	}
	return versions
}

// localOrigins returns the origins of rows, keeping only the origins that are on this machine's disks.
func localOrigins(rows array.RecordReader) []connector.Origin {
	reader, ok := rows.(*connector.Reader)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(reader.Origins()), func(origin connector.Origin) bool { return origin.Root == "" })
}

// firstOtherVersion returns the first of the required versions that is not current, or "" if
// there is none. An empty version requires nothing.
func firstOtherVersion(required []string, current string) string {
	for _, version := range required {
		if version != "" && version != current {
			return version
		}
	}
	return ""
}

// An originResolver translates origins, which may come from other connections, to paths under one root.
type originResolver struct {
	root      *rootDir
	realRoots map[string]string // caches realRoot
}

func newOriginResolver(root *rootDir) originResolver {
	return originResolver{root: root, realRoots: map[string]string{}}
}

// resolve returns the path of an origin under the root, with its links followed, or "" if it
// is elsewhere. The origin of a member already has its links followed, so resolving it takes
// no system call. That matters because a glob can have very many members.
func (r originResolver) resolve(origin connector.Origin) string {
	isMember := origin.MemberOf != ""
	if origin.Root == r.root.path {
		if !isMember {
			if resolved, err := r.root.fs.Resolve(origin.Resource); err == nil {
				return resolved
			}
		}
		return origin.Resource
	}
	absolute := filepath.Join(r.realRoot(origin.Root), origin.Resource)
	if !isMember {
		absolute = realPath(origin.Root, origin.Resource)
	}
	relative, err := filepath.Rel(r.realRoot(r.root.path), absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return ""
	}
	return filepath.ToSlash(relative)
}

// realRoot follows the links in the path of a root.
func (r originResolver) realRoot(root string) string {
	if r.realRoots[root] == "" {
		r.realRoots[root] = realPath(root, ".")
	}
	return r.realRoots[root]
}

// realPath joins root and path, and follows the links. If the file is gone, it follows only those in root.
func realPath(root, path string) string {
	if target, err := filepath.EvalSymlinks(filepath.Join(root, path)); err == nil {
		return target
	}
	target, _ := filepath.EvalSymlinks(root)
	return filepath.Join(cmp.Or(target, root), path)
}
