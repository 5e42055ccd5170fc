// Package globs decides whether a path names a file, a directory or a glob. Tables, loads
// and commands all use it, so that a path means the same to each of them.
//
// The characters * and ? are wildcards. Brackets and braces are glob syntax too, but they
// are common in real names, such as "report [final].csv". Whatever exists under the
// literal name therefore wins, and a name with only those is a glob only if it matches something.
package globs

import (
	"path"
	"strings"
)

const (
	wildcards = `*?`
	openers   = wildcards + `[{\` // each starts a piece of glob syntax
	special   = openers + `]}`
)

// A Kind is what a path names.
type Kind int

// The results of [Classify].
const (
	Missing Kind = iota // nothing exists at the path, and it is not a glob
	File
	Directory
	Glob
)

// A Probe looks at the storage in which a path lies.
type Probe struct {
	// Lookup returns File or Directory if one exists under the literal path, and otherwise Missing.
	Lookup func() (Kind, error)

	// Matches reports whether the path, read as a glob, matches a file. If it is nil, the path is taken to match.
	Matches func() bool
}

// Classify tells what a path names. A path that ends in a slash names a directory even if none exists yet.
func Classify(name string, probe Probe) (Kind, error) {
	kind, err := probe.Lookup()
	switch {
	case kind != Missing || err != nil:
		return kind, err
	case HasWildcard(name):
		return Glob, nil
	case HasSyntax(name) && (probe.Matches == nil || probe.Matches()):
		return Glob, nil
	case strings.HasSuffix(name, "/"):
		return Directory, nil
	}
	return Missing, nil
}

// HasWildcard reports whether name has * or ?, and so is a glob unless a file has that very name.
func HasWildcard(name string) bool { return strings.ContainsAny(name, wildcards) }

// HasSyntax reports whether name means anything but itself when it is read as a glob.
func HasSyntax(name string) bool { return strings.ContainsAny(name, openers) }

// LiteralDir returns the directories with which every match of a glob starts. The result is
// empty or ends in a slash.
func LiteralDir(glob string) string {
	dir, _ := path.Split(LiteralPrefix(glob))
	return dir
}

// LiteralPrefix returns the text before the first glob syntax, or all of it if there is none.
func LiteralPrefix(glob string) string {
	if i := strings.IndexAny(glob, openers); i >= 0 {
		return glob[:i]
	}
	return glob
}

// Escape returns the glob that matches only name.
func Escape(name string) string {
	var glob strings.Builder
	for i := range len(name) {
		if strings.IndexByte(special, name[i]) >= 0 {
			glob.WriteByte('\\')
		}
		glob.WriteByte(name[i])
	}
	return glob.String()
}
