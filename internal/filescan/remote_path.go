package filescan

import (
	"context"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/globs"
)

// A resolvedPath is what a path refers to in a [remoteStorage]: one file, or the files that match
// a glob. A folder is the glob of everything in it.
type resolvedPath struct {
	key  string      // the path, as a key in the store
	file *remoteFile // if it is not nil, the fields below are not set

	glob        string
	base        string // the folder that every match is in, with its final slash, or ""
	wholeFolder bool   // glob matches everything in base
}

// resolvePath finds out whether a full path refers to a file, a folder or a glob.
func (s *remoteStorage) resolvePath(ctx context.Context, fullPath string) (resolvedPath, error) {
	key, err := s.keyOf(fullPath)
	if err != nil {
		return resolvedPath{}, err
	}
	folderBase := strings.TrimPrefix(key+"/", "/") // For the root, whose key is empty, this is "".
	asFolder := resolvedPath{key: key, glob: globs.Escape(folderBase) + "**", base: folderBase, wholeFolder: true}

	var file *remoteFile
	lookUpLiterally := func() (_ globs.Kind, err error) {
		if globs.HasWildcard(key) {
			return globs.Missing, nil // Looking for an object with that name would add a request to every glob.
		}
		if !strings.HasSuffix(fullPath, "/") {
			file, err = s.stat(ctx, key)
			if file != nil || err != nil {
				return globs.File, err
			}
		}
		if globs.HasSyntax(key) { // A name such as [2] is a glob unless there is such a folder.
			if found, err := s.anyFileMatches(ctx, asFolder.glob); !found {
				return globs.Missing, err
			}
		}
		return globs.Directory, nil // Listing the folder will show whether it exists.
	}
	switch kind, err := globs.Classify(key, globs.Probe{Lookup: lookUpLiterally}); {
	case err != nil:
		return resolvedPath{}, err
	case kind == globs.File:
		return resolvedPath{key: key, file: file}, nil
	case kind != globs.Glob:
		return asFolder, nil
	case !doublestar.ValidatePattern(key):
		return resolvedPath{}, connector.Errorf(connector.ErrInvalid, "%q is neither a file nor a valid glob", fullPath)
	}
	globBase := globs.LiteralDir(key)
	return resolvedPath{key: key, glob: key, base: globBase, wholeFolder: key == globBase+"**"}, nil
}
