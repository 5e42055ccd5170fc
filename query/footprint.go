package query

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/text/globs"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A footprint is the files that a statement reads or changes. Its paths have their symbolic links followed,
// so that one file has the same path through any name and any connection. They are in lower case, since a file
// system may ignore case. In case of doubt, two footprints overlap.
type footprint struct {
	files    map[string]bool // single files
	patterns []string        // globs, and paths that may be folders; each covers the files that it may gain
}

func (f *footprint) addFile(file string) {
	if f.files == nil {
		f.files = map[string]bool{}
	}
	f.files[strings.ToLower(file)] = true
}

func (f *footprint) addPattern(pattern string) {
	f.patterns = append(f.patterns, strings.ToLower(pattern))
}

// addMembers adds the files of a folder or a glob, which may be links to files elsewhere.
func (f *footprint) addMembers(s *source, locate func(string) string) {
	if s == nil || s.memberOrigins == nil {
		return
	}
	root := locate(".") // A member's origin has its links followed already.
	for _, member := range s.memberOrigins() {
		if member.Root != "" {
			f.addFile(path.Join(root, member.Resource))
		}
	}
}

// locator returns the function that gives a path of a source's connection the form that it has in a
// footprint. It returns nil if the program's effects, whose first target is t, cannot reach the path.
func locator(t *target, s *source, file string) func(string) string {
	_, writesToDisk := t.conn.(effects.PathResolver)
	resolver, readsDisk := s.conn.(effects.PathResolver)
	switch {
	case writesToDisk && readsDisk && !connector.IsURL(t.pathOf(file)):
		return func(file string) string { return resolver.RealPath(t.pathOf(file)) }
	case !writesToDisk && (s.Connection == t.Connection || t.containsURL(file)):
		return t.locate
	}
	return nil
}

// locate gives a path of the target's connection the form that it has in a [footprint].
func (t *target) locate(file string) string {
	if resolver, ok := t.conn.(effects.PathResolver); ok {
		return resolver.RealPath(t.pathOf(file))
	}
	return path.Join("/", t.pathOf(file))
}

// footprintOfTable returns the files that an effect on a target's table may change. stored may be nil.
func footprintOfTable(t *target, stored *source) (f footprint) {
	switch {
	case t.traits.IsFile:
		f.addFile(t.locate(t.traits.Path))
	case t.traits.Path != "":
		f.addPattern(t.locate(t.traits.Path))
		f.addMembers(stored, t.locate)
	}
	return f
}

// footprintOfEffects returns the files that some effects on files change.
func footprintOfEffects(t *target, items []effects.Effect) (f footprint) {
	for _, item := range items {
		switch e := item.(type) {
		case effects.WriteFile:
			f.addFile(t.locate(e.Path))
		case effects.DeleteFile:
			f.addFile(t.locate(e.Path))
		case effects.Move:
			f.addFile(t.locate(e.Path))
			f.addFile(t.locate(e.Destination))
		}
	}
	return f
}

// footprintOfSource returns the files that a source reads or lists, as far as effects on t's connection can reach them.
func footprintOfSource(ctx context.Context, t *target, s *source) (f footprint, _ error) {
	pattern := cmp.Or(s.origin.Resource, s.scan.Path)
	if s.isListing() {
		pattern = cmp.Or(s.scan.Path, "**")
	}
	locate := locator(t, s, pattern)
	if pattern == "" || locate == nil {
		return f, nil
	}
	f.addPattern(locate(pattern))
	f.addMembers(s, locate)
	if _, hasLinks := s.conn.(effects.PathResolver); !s.isListing() || !hasLinks {
		return f, nil
	}
	rows, err := s.run.Read(ctx, connector.Scan{Source: connector.Files, Path: s.scan.Path, Columns: []string{"path"}})
	if err != nil {
		return f, err
	}
	for file, err := range connector.Rows[string](rows) {
		if err != nil {
			return f, err
		}
		f.addFile(locate(file)) // It may be a link, which is listed with the size of its target.
	}
	return f, nil
}

// overlaps reports whether two footprints may have a file in common.
func (f footprint) overlaps(other footprint) bool {
	for _, pattern := range f.patterns {
		if slices.ContainsFunc(other.patterns, func(p string) bool { return patternsOverlap(pattern, p) }) {
			return true
		}
	}
	return f.hasFileIn(other) || other.hasFileIn(f)
}

// hasFileIn reports whether another footprint covers one of f's files.
func (f footprint) hasFileIn(other footprint) bool {
	for file := range f.files {
		if other.files[file] || slices.ContainsFunc(other.patterns, func(pattern string) bool { return covers(pattern, file) }) {
			return true
		}
	}
	return false
}

// covers reports whether a path or a glob names a file, or a folder above it.
func covers(pattern, file string) bool {
	for ; file != "/" && file != "."; file = path.Dir(file) {
		if pattern == file || globs.HasSyntax(pattern) && matchesBelowRoot(pattern, file) {
			return true
		}
	}
	return pattern == "/"
}

// matchesBelowRoot reports whether a glob matches a path. The folders with which both start are compared
// as they are, because the name of a connection's root may have brackets.
func matchesBelowRoot(glob, file string) bool {
	for {
		globDir, globRest, globHasMore := strings.Cut(glob, "/")
		fileDir, fileRest, fileHasMore := strings.Cut(file, "/")
		if globDir != fileDir || !globHasMore || !fileHasMore {
			matches, err := doublestar.Match(glob, file)
			return matches || err != nil
		}
		glob, file = globRest, fileRest
	}
}

// patternsOverlap reports whether a file could lie under each of two paths or globs.
func patternsOverlap(a, b string) bool {
	aParts, bParts := strings.Split(strings.Trim(a, "/"), "/"), strings.Split(strings.Trim(b, "/"), "/")
	spansFolders := func(part string) bool {
		return strings.Contains(part, "**") || strings.Count(part, "{") != strings.Count(part, "}")
	}
	for i := range min(len(aParts), len(bParts)) {
		aPart, bPart := aParts[i], bParts[i]
		switch aIsGlob, bIsGlob := globs.HasSyntax(aPart), globs.HasSyntax(bPart); {
		case aPart == "" || bPart == "" || spansFolders(aPart) || spansFolders(bPart):
			return true
		case aPart == bPart, aIsGlob && bIsGlob:
		case aIsGlob && matchesBelowRoot(aPart, bPart), bIsGlob && matchesBelowRoot(bPart, aPart):
		default:
			return false
		}
	}
	return true
}

// checkLaterUses refuses each later statement that uses a file which a statement's effects change.
// Those files are known only once the statement has run.
func checkLaterUses(ctx context.Context, s *statement, items []effects.Effect, later []*statement) error {
	changed := footprintOfEffects(s.target, items)
	refuse := func(user syntax.Position, what string) error {
		return user.Wrap(staleReadError(what, s.Position, "changes by writing, moving or deleting files"))
	}
	for _, other := range later {
		if changed.overlaps(footprintOfTable(other.target, nil)) {
			return refuse(other.Position, other.target.String())
		}
	}
	for _, source := range s.session.sources {
		if source.conn == nil || source.position.Number <= s.Number {
			continue
		}
		read, err := footprintOfSource(ctx, s.target, source)
		if err != nil {
			return source.position.Wrap(err)
		}
		if changed.overlaps(read) {
			return refuse(source.position, source.String())
		}
	}
	return nil
}

// noteUnreadFiles adds a note if a statement moves or deletes files that an earlier statement's glob or folder
// covers and has left out. A listing shows such files, for example a hidden upload that is still in progress.
func noteUnreadFiles(s *statement, items []effects.Effect) {
	for _, source := range s.session.sources {
		if source.position.Number >= s.Number || source.memberOrigins == nil || source.Connection != s.target.Connection {
			continue
		}
		wasRead := map[string]bool{}
		for _, member := range source.memberOrigins() {
			wasRead[s.target.pathOf(member.Resource)] = true
		}
		pattern := path.Join("/", s.target.pathOf(source.origin.Resource))
		var unread []string
		for _, item := range items {
			var file string
			switch e := item.(type) {
			case effects.Move:
				file = e.Path
			case effects.DeleteFile:
				file = e.Path
			}
			if file != "" && !wasRead[path.Clean(file)] && covers(pattern, path.Join("/", file)) {
				unread = append(unread, file)
			}
		}
		if len(unread) > 0 {
			s.session.report.addNotes([]string{fmt.Sprintf("%s moves or deletes %d of the files under %s that %s does not read, such as %q; "+
				"to take only the files that are read, select DISTINCT _file from the same path", s.Position, len(unread), source, source.position, unread[0])})
		}
	}
}
