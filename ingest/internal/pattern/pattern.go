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
	"github.com/berthdata/berth/internal/text/globs"
)

const placeholder = "{{date}}"

// A Pattern is the path of a load: a file, a folder or a glob. It may require a date in each file's path.
type Pattern struct {
	Glob string // what to list; it may match more than the Pattern does
	Base string // the folders before any wildcard: empty, or ending in a slash

	text  string
	dates *dateFormat // nil if it requires no date
}

// Parse checks a path, and the strftime format of its dates.
func Parse(text, format string) (p Pattern, err error) {
	p.text = Clean(text)
	if strings.HasSuffix(p.text, "/"+placeholder) {
		p.text += "/**" // It may be a folder.
	}
	p.Glob = p.text
	if strings.Contains(text, placeholder) {
		format = cmp.Or(format, "%Y-%m-%d")
	}
	if format != "" {
		if p.dates, err = parseDateFormat(format); err != nil {
			return p, err
		}
		p.Glob = strings.ReplaceAll(p.text, placeholder, p.dates.glob)
	}
	if globs.HasWildcard(p.text) || strings.Contains(p.text, placeholder) {
		p.Base = globs.LiteralDir(p.text)
	} else {
		p.Base, _ = path.Split(p.text)
	}
	return p, nil
}

// Clean returns a path in the form that a listing uses. It keeps any "..", so that the connection refuses it.
func Clean(text string) string {
	text = strings.TrimPrefix(text, connector.LocalScheme)
	if connector.IsURL(text) || slices.Contains(strings.Split(text, "/"), "..") {
		return strings.TrimSuffix(text, "/")
	}
	return path.Clean(text)
}

// HasDate reports whether the pattern requires a date in each path.
func (p Pattern) HasDate() bool { return p.dates != nil }

// Name returns the last folder before any wildcard, or else the last name in the
// path without its extension. It may be empty.
func (p Pattern) Name() string {
	name := path.Base(p.text)
	if rest := p.text[len(p.Base):]; p.Base != "" && globs.HasSyntax(rest) {
		name = path.Base(p.Base)
	}
	return withoutExtension(strings.ReplaceAll(name, placeholder, ""))
}

func withoutExtension(name string) string {
	name = name[:len(name)-len(filescan.KnownExtension(name))]
	return strings.TrimSuffix(name, ".txt")
}

// Stem returns the name of a file without its extension and date.
func (p Pattern) Stem(file string) string {
	_, span := p.findDate(file)
	if name := strings.LastIndexByte(file, '/') + 1; span[1] > name {
		file = file[:max(span[0], name)] + file[span[1]:]
	}
	return withoutExtension(path.Base(file))
}

// Covers reports whether a listing of Glob would include a file, if that file existed.
func (p Pattern) Covers(file string) bool { return covers(p.Glob, file) }

func covers(glob, file string) bool {
	matched, _ := doublestar.Match(glob, file) // An invalid glob may still be the name of a file or a folder.
	return matched || glob == "." || glob == file || strings.HasPrefix(file, glob+"/")
}

// InFolder reports whether the pattern names a folder that holds a file, as opposed to matching the file's name.
func (p Pattern) InFolder(file string) bool {
	return p.text == "." || strings.HasPrefix(file, p.text+"/")
}

// Match takes a file that the pattern covers, and returns its date, if the pattern requires one. It returns
// false if the file lacks that date, or is in a folder that programs leave beside their data.
func (p Pattern) Match(file string) (date time.Time, ok bool) {
	if dir, _ := path.Split(strings.TrimPrefix(file, p.Base)); dir != "" {
		if slices.ContainsFunc(strings.Split(dir, "/"), filescan.IsIgnoredFolder) {
			return date, false
		}
	}
	date, span := p.findDate(file)
	return date, p.dates == nil || span[1] > 0
}

// findDate returns the last date in a path that is in the right place, with its start and end offsets.
func (p Pattern) findDate(file string) (date time.Time, span [2]int) {
	if p.dates == nil {
		return date, span
	}
	for found, at := range p.dates.findAll(file) {
		if p.Glob == p.text { // There is no {{date}}, so any date counts that is not part of a longer number.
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
