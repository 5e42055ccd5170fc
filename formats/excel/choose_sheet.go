package excel

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// dataElements are the elements that show that a sheet has data: a value, an inline string and a formula.
var dataElements = []string{"v", "is", "f"}

// chooseSheet returns the sheet with the given name. If name is empty, it returns the only sheet
// that has data. Hidden sheets are then considered only if no visible sheet has data.
func (b *workbook) chooseSheet(name string) (_ sheet, notes []string, _ error) {
	if name != "" {
		chosen, err := b.sheetNamed(name)
		return chosen, nil, err
	}
	withData, err := b.sheetsContaining(dataElements...)
	if err != nil {
		return sheet{}, nil, err
	}
	withData = slices.DeleteFunc(withData, func(s sheet) bool { return !s.isWorksheet })
	visible := slices.DeleteFunc(slices.Clone(withData), func(s sheet) bool { return s.hidden })
	switch {
	case len(withData) == 0:
		return sheet{}, nil, b.pkg.parseError("the workbook is empty: no sheet has data")
	case len(withData) == 1 && len(b.sheets) == 1:
		return withData[0], nil, nil
	case len(withData) == 1:
		return withData[0], []string{fmt.Sprintf("the sheet %q is the only one with data", withData[0].name)}, nil
	case len(visible) == 1:
		return visible[0], []string{fmt.Sprintf("several sheets have data (%s), and the only visible one is read; to read another one, set sheet", formatSheetNames(withData))}, nil
	}
	return sheet{}, nil, b.pkg.parseError("several sheets have data: %s; set sheet to one of them", formatSheetNames(withData))
}

// sheetNamed finds a worksheet by its name. Like a spreadsheet, it ignores case.
func (b *workbook) sheetNamed(name string) (sheet, error) {
	i := slices.IndexFunc(b.sheets, func(s sheet) bool { return strings.EqualFold(s.name, name) })
	switch {
	case i < 0:
		return sheet{}, b.pkg.parseError("there is no sheet %q; the sheets are %s", name, formatSheetNames(b.sheets))
	case !b.sheets[i].isWorksheet:
		return sheet{}, b.pkg.parseError("the sheet %q is a chart or a macro, not a table; the sheets are %s", name, formatSheetNames(b.sheets))
	}
	return b.sheets[i], nil
}

// sheetsContaining returns the worksheets that contain any of the given elements, and also every
// sheet that is not a worksheet, such as a chart, because replacing the workbook would lose that too.
func (b *workbook) sheetsContaining(elements ...string) (found []sheet, err error) {
	hasByPart := map[string]bool{} // No part is read twice, however many sheets name it.
	for _, sh := range b.sheets {
		has, seen := hasByPart[partKey(sh.part)]
		if sh.isWorksheet && !seen {
			if has, err = b.pkg.hasElement(sh.part, elements); err != nil {
				return nil, err
			}
			hasByPart[partKey(sh.part)] = has
		}
		if has || !sh.isWorksheet {
			found = append(found, sh)
		}
	}
	return found, nil
}

// hasElement reports whether a part contains any of the given elements. It skips extension lists,
// which use the same names for other things.
func (p *opcPackage) hasElement(part string, elements []string) (bool, error) {
	s, err := p.openPart(part)
	if err != nil {
		return false, err
	}
	for depth := 1; depth > 0 && s.Err() == nil; {
		switch {
		case !s.Child():
			depth--
		case slices.ContainsFunc(elements, s.Is):
			return true, nil
		case s.Is("extLst"):
			s.Skip()
		default:
			depth++
		}
	}
	return false, p.wrapError(part, s.Err())
}

// formatSheetNames lists sheets for a message.
func formatSheetNames(sheets []sheet) string {
	const maxListed = 50
	var names []string
	for _, s := range sheets[:min(len(sheets), maxListed)] {
		name := strconv.Quote(s.name)
		if s.hidden {
			name += " (hidden)"
		}
		names = append(names, name)
	}
	if len(sheets) > maxListed {
		names = append(names, fmt.Sprintf("and %d more", len(sheets)-maxListed))
	}
	return strings.Join(names, ", ")
}

// CheckReplace implements [formats.ReplaceChecker]. The new workbook will have only the table's sheet,
// so every other sheet of the old workbook must be empty.
func (f Format) CheckReplace(_ context.Context, old formats.Input) error {
	if old.File.Size() == 0 {
		return nil
	}
	book, err := f.openWorkbook(old)
	var used []sheet
	if err == nil {
		used, err = book.sheetsContaining(slices.Concat(dataElements, []string{"drawing", "legacyDrawing"})...)
	}
	if err != nil {
		return fmt.Errorf("%w (it is not replaced, since it may have other sheets)", err)
	}
	name := old.Options.Sheet
	onlyOwnSheet := len(used) == 1 && used[0].isWorksheet && (name == "" || strings.EqualFold(used[0].name, name))
	if len(used) == 0 || onlyOwnSheet {
		return nil
	}
	return connector.Errorf(connector.ErrUnsupported,
		"%s: a store writes a new workbook of one sheet, and this one has %s; store to another file, or delete this one first", old.Name, formatSheetNames(used))
}
