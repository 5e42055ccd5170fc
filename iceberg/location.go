package iceberg

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// resolve returns the path in the store of a location in the metadata. What lay
// under the table's recorded location lies under its folder, wherever that is now.
func (t *Table) resolve(location string) (string, error) {
	name := plainLocation(location)
	if rest, ok := below(t.meta.location, name); ok {
		return path.Join(t.folder.Path, rest), nil
	}
	if rest, ok := below(t.folder.Root, name); ok {
		return path.Clean(rest), nil
	}
	if resolved, ok := t.resolveRelative(name); ok {
		return resolved, nil
	}
	return "", connector.Errorf(connector.ErrOutsideRoot, "%s: its metadata names %q, which is outside both the table and the root", t.folder.Path, location)
}

// below returns the path from a folder to a plain location that lies under it.
func below(folder, name string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name, strings.TrimSuffix(plainLocation(folder), "/")+"/")
	return rest, ok && folder != "" && !slices.Contains(strings.Split(rest, "/"), "..")
}

// resolveRelative returns the path in the store of a relative location, unless that leaves the root.
//
// Such a location starts in the folder where its writer ran. If the table's recorded location
// is relative too, comparing it with the table's path tells that folder. Otherwise it is the root.
func (t *Table) resolveRelative(name string) (_ string, ok bool) {
	if !isRelative(name) {
		return "", false
	}
	if recorded := plainLocation(t.meta.location); isRelative(recorded) {
		if writerFolder, ok := strings.CutSuffix(t.folder.Path, "/"+recorded); ok {
			name = path.Join(writerFolder, name)
		} else if pathToRoot, ok := strings.CutSuffix(recorded, "/"+t.folder.Path); ok {
			name = strings.TrimPrefix(name, pathToRoot+"/")
		}
	}
	return name, name != "." && fs.ValidPath(name)
}

// isRelative tells whether a plain location starts with neither a slash, a scheme nor a drive.
func isRelative(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return first != "" && !strings.ContainsAny(first, `:\`)
}

// plainLocation spells alike the forms that writers give one location, such as
// file:///a, file:/a and /a, or s3a:// and s3://.
func plainLocation(location string) string { return path.Clean(plainScheme(location)) }

func plainScheme(location string) string {
	for _, scheme := range [][2]string{{"file:", ""}, {"s3a:", "s3:"}, {"s3n:", "s3:"}} {
		if rest, ok := strings.CutPrefix(location, scheme[0]); ok {
			location = scheme[1] + rest
		}
	}
	return location
}

func (t *Table) locationOf(name string) string {
	return strings.TrimRight(t.meta.location, "/") + "/" + name
}
