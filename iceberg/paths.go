package iceberg

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A pathResolver translates between locations, which are the URIs that metadata records, and paths
// in the store. The two differ when a table has been moved or copied.
type pathResolver struct {
	tablePath     string // where the table is now, in the store
	tableLocation string // where its metadata says that it is
	root          string // the location of the store's root
}

func newPathResolver(folder formats.Directory, tableLocation string) pathResolver {
	return pathResolver{tablePath: folder.Path, tableLocation: tableLocation, root: folder.Root}
}

// resolve returns the path in the store of a location. A file that is recorded under the table's
// location is looked for under the table's folder, wherever that is now. No result leaves the root.
func (r pathResolver) resolve(location string) (string, error) {
	name := normalizeLocation(location)
	if rest, ok := cutFolder(name, r.tableLocation); ok {
		return path.Join(r.tablePath, rest), nil
	}
	if rest, ok := cutFolder(name, r.root); ok {
		return path.Clean(rest), nil
	}
	if resolved, ok := r.resolveRelative(name); ok {
		return resolved, nil
	}
	return "", connector.Errorf(connector.ErrOutsideRoot, "%s: its metadata names %q, which is outside both the table and the root", r.tablePath, location)
}

// resolveRelative returns the path in the store of a relative location, unless that leaves the root.
//
// A relative location starts in the working directory of its writer. If the table's location is
// relative too, comparing it with the table's path reveals that directory. Otherwise the root is assumed.
func (r pathResolver) resolveRelative(name string) (_ string, ok bool) {
	if !isRelative(name) {
		return "", false
	}
	if recorded := normalizeLocation(r.tableLocation); isRelative(recorded) {
		if writerFolder, ok := strings.CutSuffix(r.tablePath, "/"+recorded); ok {
			name = path.Join(writerFolder, name)
		} else if pathToRoot, ok := strings.CutSuffix(recorded, "/"+r.tablePath); ok {
			name = strings.TrimPrefix(name, pathToRoot+"/")
		}
	}
	return name, name != "." && fs.ValidPath(name)
}

// resolveInTable returns the path in the store of a location, and whether it is in the table's folder.
func (r pathResolver) resolveInTable(location string) (name string, inside bool) {
	name, err := r.resolve(location)
	return name, err == nil && (r.tablePath == "." || strings.HasPrefix(name, r.tablePath+"/"))
}

// canonical returns one name for all the ways of writing a location. For a file under the root,
// that name is its path in the store.
func (r pathResolver) canonical(location string) string {
	if name, err := r.resolve(location); err == nil {
		return name
	}
	return normalizeScheme(location)
}

// locationOf returns the location to record for a path that is relative to the table's folder. It
// is under the recorded location of the table, so all the files of a moved table keep one prefix.
func (r pathResolver) locationOf(name string) string {
	return strings.TrimRight(r.tableLocation, "/") + "/" + name
}

// cutFolder returns the part of a normalized location that follows a folder, if it is in that folder.
func cutFolder(name, folder string) (rest string, ok bool) {
	prefix := strings.TrimSuffix(normalizeLocation(folder), "/") + "/"
	rest, ok = strings.CutPrefix(name, prefix)
	return rest, ok && folder != "" && !slices.Contains(strings.Split(rest, "/"), "..")
}

// isRelative reports whether a normalized location starts with neither a slash, a scheme nor a drive.
func isRelative(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return first != "" && !strings.ContainsAny(first, `:\`)
}

// normalizeLocation gives one form to locations that writers record differently, such as
// file:///a, file:/a and /a.
func normalizeLocation(location string) string { return path.Clean(normalizeScheme(location)) }

// normalizeScheme removes the file scheme, and turns Hadoop's schemes for S3 into s3.
func normalizeScheme(location string) string {
	location = strings.TrimPrefix(location, "file:")
	for _, scheme := range []string{"s3a:", "s3n:"} {
		if rest, ok := strings.CutPrefix(location, scheme); ok {
			return "s3:" + rest
		}
	}
	return location
}
