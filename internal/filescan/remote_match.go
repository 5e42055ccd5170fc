package filescan

import (
	"context"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
)

const globMarks = `*?[]{}\`

func escapeGlob(name string) string {
	var b strings.Builder
	for i := range len(name) {
		if strings.IndexByte(globMarks, name[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(name[i])
	}
	return b.String()
}

// A match is what a path stands for: one file, or those of a glob.
type match struct {
	name  string // in the store
	file  *remoteFile
	glob  string
	base  string // what the paths of the glob begin with
	whole bool   // the glob is all of a folder
}

// match takes a path for a glob if it has * or ?. Brackets and braces are common
// in names, so a file or a folder that is spelled with them wins.
func (m *remote) match(ctx context.Context, text string) (match, error) {
	name, err := m.inStore(text)
	if err != nil {
		return match{}, err
	}
	if !strings.ContainsAny(name, "*?") {
		if !strings.HasSuffix(text, "/") {
			if file, err := m.stat(ctx, name); file != nil || err != nil {
				return match{name: name, file: file}, err
			}
		}
		base := strings.TrimPrefix(name+"/", "/")
		folder := match{name: name, glob: escapeGlob(base) + "**", base: base, whole: true}
		if !strings.ContainsAny(name, `[{\`) {
			return folder, nil
		} else if found, err := m.exists(ctx, folder.glob); found || err != nil {
			return folder, err
		}
	}
	if !doublestar.ValidatePattern(name) {
		return match{}, connector.Errorf(connector.ErrInvalid, "%q is neither a file nor a valid glob", text)
	}
	base := name[:strings.LastIndexByte(name[:strings.IndexAny(name, globMarks)], '/')+1]
	return match{name: name, glob: name, base: base, whole: name == base+"**"}, nil
}

func (m *remote) exists(ctx context.Context, glob string) (bool, error) {
	for _, err := range m.list(ctx, glob) {
		return err == nil, err
	}
	return false, nil
}
