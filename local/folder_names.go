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

// memberNames names the new members of a folder table, as in part-00001.csv. If the table is a
// glob with one star, "part-00001" takes the place of the star, so that the name matches the glob.
type memberNames struct {
	prefix, suffix string
	firstNumber    int
}

var partNumber = regexp.MustCompile(`part-(\d{5,9})\b`)

// newMemberNames continues from the highest number among the existing members, or starts at 1 if restart is set.
func newMemberNames(folder *folderTable, extension string, restart bool) memberNames {
	names := memberNames{firstNumber: 1, suffix: extension}
	if !restart {
		for _, member := range folder.pinned.Files {
			if match := partNumber.FindStringSubmatch(path.Base(member.Path)); match != nil {
				number, _ := strconv.Atoi(match[1])
				names.firstNumber = max(names.firstNumber, number+1)
			}
		}
	}
	pattern := path.Base(folder.pinned.Pattern)
	hasOneStar := strings.Count(pattern, "*") == 1 && !strings.ContainsAny(pattern, `?[{\`)
	if hasOneStar {
		before, after, _ := strings.Cut(pattern, "*")
		names.prefix = before
		if hasExtension := after != "" && path.Ext(pattern) != ""; hasExtension {
			names.suffix = after
		} else {
			names.suffix = after + names.suffix
		}
	}
	return names
}

// at returns the name of a partition's new member, counting from 0.
func (n memberNames) at(index int) string {
	return fmt.Sprintf("%spart-%05d%s", n.prefix, n.firstNumber+index, n.suffix)
}

// newMemberExtension returns the extension of the last member whose format can be written, with
// its compression. If the table declares another format, or has no such member, it returns the usual
// extension of the table's format.
func newMemberExtension(folder *folderTable, defaultFormat string) string {
	extension := ""
	for _, member := range folder.pinned.Files {
		if format, _ := filescan.LookupFormat(FormatOf(member.Path)); format.Codec != nil && !format.ReadOnly {
			extension = filescan.KnownExtension(member.Path)
		}
	}
	membersFormat := FormatOf(extension)
	formatName := cmp.Or(folder.table.Format, membersFormat, FormatOf(folder.pinned.path), defaultFormat)
	wanted, _ := filescan.LookupFormat(formatName)
	if wanted.Name != membersFormat && wanted.Codec != nil {
		return wanted.Extensions[0]
	}
	return extension
}
