package disk

import (
	"errors"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
)

// A glob is a base folder, and a pattern for the paths below it.
type glob struct {
	base    string   // "." for the root
	pattern string   // relative to base
	levels  []string // the leading parts of pattern that each match exactly one name
	deep    bool     // the rest of pattern, after levels, can match at any depth
}

// matchAll is the pattern of a glob that stands for everything below its base.
const matchAll = "**"

// parseGlob splits text into a base and a pattern. The base is all the leading parts that exist
// as folders, so a folder named "[2024]" is not mistaken for a pattern. If all of text is
// the base, the glob matches everything below it.
func (s *Store) parseGlob(text string) (glob, error) {
	text, err := Clean(text)
	if err != nil {
		return glob{}, err
	}
	base, ok := s.bases.Load(text) // The base must not change during a Run, even if folders do.
	if !ok {
		found, err := s.findBase(text)
		if err != nil {
			return glob{}, err
		}
		base, _ = s.bases.LoadOrStore(text, found)
	}
	g := glob{base: base.(string), pattern: matchAll}
	if text != g.base {
		g.pattern = strings.TrimPrefix(text, g.prefix())
	}
	for level := range strings.SplitSeq(g.pattern, "/") {
		// A part is not a valid pattern on its own if its braces span a slash.
		if strings.Contains(level, "**") || !doublestar.ValidatePattern(level) {
			g.deep = true
			break
		}
		g.levels = append(g.levels, level)
	}
	return g, nil
}

func (s *Store) findBase(text string) (string, error) {
	base := "."
	for part := range strings.SplitSeq(text, "/") {
		next := path.Join(base, part)
		resolved, err := s.resolve(next)
		if errors.Is(err, connector.ErrOutsideRoot) {
			return "", err
		} else if err != nil {
			break
		}
		if info, err := s.fs.Stat(resolved); err != nil || !info.Mode.IsDir() {
			break
		}
		base = next
	}
	return base, nil
}

// prefix returns what every path below the base starts with.
func (g glob) prefix() string { return prefixOf(g.base) }

func prefixOf(folder string) string {
	if folder == "." {
		return ""
	}
	return folder + "/"
}

// mayMatchIn reports whether a folder at some depth below the base can hold a match.
func (g glob) mayMatchIn(depth int, name string) bool {
	if depth >= len(g.levels) {
		return g.deep
	}
	namesFiles := !g.deep && depth == len(g.levels)-1 // The last level matches files, and never folders.
	return !namesFiles && doublestar.MatchUnvalidated(g.levels[depth], name)
}

// matches reports whether a path that is relative to the base matches the pattern.
func (g glob) matches(path string) bool {
	return g.pattern == matchAll || doublestar.MatchUnvalidated(g.pattern, path)
}
