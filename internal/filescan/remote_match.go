package filescan

import (
	"context"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/globs"
)

// A match is what a path stands for: one file, or those of a glob.
type match struct {
	name  string // in the store
	file  *remoteFile
	glob  string
	base  string // what the paths of the glob begin with
	whole bool   // the glob is all of a folder
}

// match finds what a path stands for.
func (m *remote) match(ctx context.Context, text string) (match, error) {
	name, err := m.inStore(text)
	if err != nil {
		return match{}, err
	}
	base := strings.TrimPrefix(name+"/", "/")
	directory := match{name: name, glob: globs.Escape(base) + "**", base: base, whole: true}

	var file *remoteFile
	lookup := func() (_ globs.Kind, err error) {
		if globs.HasWildcard(name) {
			return globs.Missing, nil // Looking for an object of that name would cost a request for each glob.
		}
		if !strings.HasSuffix(text, "/") {
			if file, err = m.stat(ctx, name); file != nil || err != nil {
				return globs.File, err
			}
		}
		if globs.HasSyntax(name) {
			if found, err := m.exists(ctx, directory.glob); !found {
				return globs.Missing, err
			}
		}
		return globs.Directory, nil // Listing it will show whether it exists.
	}
	switch kind, err := globs.Classify(name, globs.Probe{Lookup: lookup}); {
	case err != nil:
		return match{}, err
	case kind == globs.File:
		return match{name: name, file: file}, nil
	case kind != globs.Glob:
		return directory, nil
	case !doublestar.ValidatePattern(name):
		return match{}, connector.Errorf(connector.ErrInvalid, "%q is neither a file nor a valid glob", text)
	}
	base = globs.LiteralDir(name)
	return match{name: name, glob: name, base: base, whole: name == base+"**"}, nil
}

func (m *remote) exists(ctx context.Context, glob string) (bool, error) {
	for _, err := range m.list(ctx, glob) {
		return err == nil, err
	}
	return false, nil
}
