package local

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/berthdata/berth/internal/filescan"
)

var partNumber = regexp.MustCompile(`part-(\d{5,9})\b`)

// namer names the new members of a partition, from 0. They follow the last, or
// start afresh, and stand for the star of a glob.
func (f *folderPlace) namer(afresh bool) func(int) string {
	first, extension := 1, ""
	for _, m := range f.pin.Files {
		if found := partNumber.FindStringSubmatch(path.Base(m.Path)); found != nil && !afresh {
			n, _ := strconv.Atoi(found[1])
			first = max(first, n+1)
		}
		if format, _ := filescan.FormatNamed(FormatOf(m.Path)); format.Codec != nil && !format.ReadOnly {
			extension = filescan.KnownExtension(m.Path)
		}
	}
	if format, _ := filescan.FormatNamed(cmp.Or(f.table.Format, FormatOf(extension), FormatOf(f.pin.path), f.preview.config.DefaultFormat)); format.Name != FormatOf(extension) && format.Codec != nil {
		extension = format.Extensions[0]
	}
	var before, after string
	if pattern := path.Base(f.pin.Pattern); pattern != "**" && strings.Count(pattern, "*") == 1 && !strings.ContainsAny(pattern, `?[{\`) {
		if before, after, _ = strings.Cut(pattern, "*"); after != "" && path.Ext(pattern) != "" {
			extension = ""
		}
	}
	return func(i int) string { return fmt.Sprintf("%spart-%05d%s%s", before, first+i, after, extension) }
}
