// Package pattern tells which paths a load names, and the dates in them.
package pattern

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
)

// Marks are the characters that can make a path a glob.
const Marks = `*?[{\`

const placeholder = "{{date}}"

// A Pattern is a file, a folder or a glob, which may call for a date.
type Pattern struct {
	Glob string // what to list; it may match more than the Pattern does
	Base string // the folders before any wildcard: empty, or ending in a slash

	text  string
	dates *spelling // nil if paths have none
}

// Parse checks a path, and the strftime format of its dates.
func Parse(text, format string) (p Pattern, err error) {
	if p.text = Clean(text); strings.HasSuffix(p.text, "/"+placeholder) {
		p.text += "/**" // It may be a folder.
	}
	p.Glob = p.text
	if strings.Contains(text, placeholder) {
		format = cmp.Or(format, "%Y-%m-%d")
	}
	if format != "" {
		if p.dates, err = newSpelling(format); err != nil {
			return p, err
		}
		p.Glob = strings.ReplaceAll(p.text, placeholder, p.dates.glob)
	}
	fixed := p.text
	if i := strings.IndexAny(strings.ReplaceAll(fixed, placeholder, "*"), "*?"); i >= 0 {
		fixed = fixed[:strings.IndexAny(fixed, Marks)]
	}
	p.Base, _ = path.Split(fixed)
	return p, nil
}

// Clean spells a path as a listing would. It keeps a "..", for the connection to refuse.
func Clean(text string) string {
	text = strings.TrimPrefix(text, connector.LocalScheme)
	if connector.IsURL(text) || slices.Contains(strings.Split(text, "/"), "..") {
		return strings.TrimSuffix(text, "/")
	}
	return path.Clean(text)
}

// Dated tells whether the files have dates.
func (p Pattern) Dated() bool { return p.dates != nil }

// Name returns the last folder before any wildcard, or else the last name in the
// path without its extension. It may be empty.
func (p Pattern) Name() string {
	name := path.Base(p.text)
	if rest := p.text[len(p.Base):]; p.Base != "" && strings.ContainsAny(rest, Marks) {
		name = path.Base(p.Base)
	}
	return bare(strings.ReplaceAll(name, placeholder, ""))
}

func bare(name string) string {
	name = name[:len(name)-len(filescan.KnownExtension(name))]
	return strings.TrimSuffix(name, ".txt")
}

// Stem returns the name of a file without its extension and date.
func (p Pattern) Stem(file string) string {
	_, span := p.date(file)
	if name := strings.LastIndexByte(file, '/') + 1; span[1] > name {
		file = file[:max(span[0], name)] + file[span[1]:]
	}
	return bare(path.Base(file))
}

// Covers tells whether a listing of Glob would have a file, if that existed.
func (p Pattern) Covers(file string) bool { return covers(p.Glob, file) }

func covers(glob, file string) bool {
	matched, _ := doublestar.Match(glob, file) // What is no glob may be a name.
	return matched || glob == "." || glob == file || strings.HasPrefix(file, glob+"/")
}

// Whole tells whether a file is listed for being in a folder, and not for its name.
func (p Pattern) Whole(file string) bool { return p.text == "." || strings.HasPrefix(file, p.text+"/") }

// Match takes a file that is covered, and returns its date, if files have one. It
// refuses one that lacks it, or lies in a folder that programs leave beside data.
func (p Pattern) Match(file string) (date time.Time, ok bool) {
	if dir, _ := path.Split(strings.TrimPrefix(file, p.Base)); dir != "" {
		if slices.ContainsFunc(strings.Split(dir, "/"), filescan.IsAsideFolder) {
			return date, false
		}
	}
	date, span := p.date(file)
	return date, p.dates == nil || span[1] > 0
}

// date finds the last date in a path that stands where it should.
func (p Pattern) date(file string) (date time.Time, span [2]int) {
	if p.dates == nil {
		return date, span
	}
	for found, at := range p.dates.all(file) {
		if p.Glob == p.text {
			if !isDigit(file, at[0]-1) && !isDigit(file, at[1]) {
				date, span = found, at
			}
		} else if covers(strings.ReplaceAll(p.text, placeholder, file[at[0]:at[1]]), file) {
			date, span = found, at
		}
	}
	return date, span
}

func isDigit(text string, i int) bool {
	return i >= 0 && i < len(text) && '0' <= text[i] && text[i] <= '9'
}
