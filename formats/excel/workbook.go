package excel

import (
	"context"
	"path"
	"strings"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/excel/internal/markup"
)

// A workbook is an opened file, with everything that its sheets share.
type workbook struct {
	pkg           *opcPackage
	relationships []relationship // of the workbook part
	sheets        []sheet
	formatter     cellFormatter // complete after loadStylesAndStrings
}

// A sheet is one tab of a workbook.
type sheet struct {
	name        string
	part        string
	hidden      bool
	isWorksheet bool // it has cells, unlike a chart sheet or a macro sheet
}

// openWorkbook opens the package and reads its workbook part.
func (f Format) openWorkbook(in formats.Input) (*workbook, error) {
	pkg, err := f.openPackage(in)
	if err != nil {
		return nil, err
	}
	if pkg.parts["/_rels/.rels"] == nil {
		return nil, pkg.errNotWorkbook()
	}
	rootRelationships, err := pkg.readRelationships("/")
	if err != nil {
		return nil, err
	}
	workbookPart := firstTarget(rootRelationships, "officeDocument")
	if name := strings.ToLower(path.Base(workbookPart)); !strings.HasPrefix(name, "workbook") || path.Ext(name) != ".xml" {
		return nil, pkg.errNotWorkbook()
	}
	b := &workbook{pkg: pkg}
	if b.relationships, err = pkg.readRelationships(workbookPart); err != nil {
		return nil, err
	}
	return b, pkg.visitChildren(workbookPart, b.readWorkbookChild)
}

// readWorkbookChild reads one child of the workbook element.
func (b *workbook) readWorkbookChild(s *markup.Scanner) {
	isTrue := func(attr string) bool { return s.Attr(attr) == "1" || s.Attr(attr) == "true" }
	switch string(s.Name()) {
	case "workbookPr":
		b.formatter.date1904 = isTrue("date1904")
	case "calcPr":
		b.formatter.fullCalcOnLoad = isTrue("fullCalcOnLoad")
	case "sheets":
		b.readSheets(s)
		return
	}
	s.Skip()
}

func (b *workbook) readSheets(s *markup.Scanner) {
	byID := make(map[string]relationship, len(b.relationships))
	for _, rel := range b.relationships {
		byID[rel.id] = rel
	}
	for ; s.Child(); s.Skip() {
		id, state := s.Attr("id"), s.Attr("state")
		rel, found := byID[id]
		delete(byID, id) // No two sheets may share a relationship.
		if !found && id != "" {
			s.Fail(corruptf("the sheet %q has no part of its own", s.Attr("name")))
		}
		b.sheets = append(b.sheets, sheet{
			name:        string(markup.DecodeXstring([]byte(s.Attr("name")))),
			part:        rel.target,
			hidden:      state != "" && state != "visible",
			isWorksheet: rel.typeName == "worksheet",
		})
	}
}

// loadStylesAndStrings reads the two parts that the values of cells depend on.
func (b *workbook) loadStylesAndStrings(ctx context.Context) (err error) {
	if part := firstTarget(b.relationships, "styles"); part != "" {
		if b.formatter.styleFormats, err = readStyleFormats(b.pkg, part); err != nil {
			return err
		}
	}
	// Some producers have a relationship to shared strings that they neither write nor use.
	if part := firstTarget(b.relationships, "sharedStrings"); b.pkg.parts[partKey(part)] != nil {
		b.formatter.sharedStrings, err = readSharedStrings(ctx, b.pkg, part)
	}
	return err
}
