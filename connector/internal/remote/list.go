package remote

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
)

// List implements [connector.Store]. It collects all matches before it yields the first, since servers list in
// different orders.
func (s *Store[D]) List(ctx context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		entries, err := s.find(ctx, glob)
		if err != nil {
			yield(connector.Entry{}, err)
			return
		}
		slices.SortFunc(entries, func(a, b connector.Entry) int { return strings.Compare(a.Path, b.Path) })
		for _, entry := range slices.CompactFunc(entries, func(a, b connector.Entry) bool { return a.Path == b.Path }) {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// find returns the matches of a glob. It lists only the keys under the glob's literal prefix, down to the
// glob's depth. As on disk, the name of a folder matches everything below it.
func (s *Store[D]) find(ctx context.Context, glob string) ([]connector.Entry, error) {
	if err := Confine(glob); err != nil {
		return nil, err
	}
	if glob = strings.TrimPrefix(glob, "./"); glob == "" || glob == "." {
		glob = "**"
	} else if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, connector.Errorf(connector.ErrInvalid, "%q is not a valid glob", glob)
	}
	prefix, rest := splitGlob(glob)
	if rest == "" {
		if entry, err := s.Stat(ctx, prefix); !errors.Is(err, connector.ErrNotFound) {
			return []connector.Entry{entry}, err
		}
		return s.find(ctx, glob+"/")
	}
	depth := 0
	if !strings.Contains(rest, "**") {
		depth = 1 + strings.Count(rest, "/")
	}
	return s.scan(ctx, prefix, depth, glob)
}

// splitGlob returns what every match begins with, and the rest of the glob.
func splitGlob(glob string) (prefix, rest string) {
	var literal []byte
	for ; glob != "" && !strings.ContainsAny(glob[:1], "*?[{"); glob = glob[1:] {
		glob = strings.TrimPrefix(glob, `\`) // A valid glob does not end in one.
		literal = append(literal, glob[0])
	}
	return string(literal), glob
}

// scan returns the files that match glob among those whose paths begin with prefix.
func (s *Store[D]) scan(ctx context.Context, prefix string, depth int, glob string) (entries []connector.Entry, _ error) {
	for q := (Query{Prefix: s.prefix + prefix, Depth: depth}); ; {
		var page Page
		err := s.Call(ctx, prefix, func(d D) (err error) {
			page, err = d.List(ctx, q)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, file := range page.Files {
			path, inside := strings.CutPrefix(file.Key, s.prefix)
			if inside && !isMarker(file) && Confine(path) == nil && doublestar.MatchUnvalidated(glob, path) && strings.HasPrefix(path, prefix) {
				entries = append(entries, s.entry(file))
			}
		}
		switch page.Next {
		case "":
			return entries, nil
		case q.Token:
			return nil, s.At(prefix, connector.Errorf(connector.ErrUnsupported, "the server sent the same page of a listing twice"))
		}
		q.Token = page.Next
	}
}

// isMarker reports whether an object is a folder marker, which cloud consoles and Hadoop create.
func isMarker(file Info) bool {
	return strings.HasSuffix(file.Key, "/") || file.Size == 0 && strings.HasSuffix(file.Key, "_$folder$")
}
