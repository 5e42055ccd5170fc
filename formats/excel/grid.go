package excel

import (
	"fmt"
	"io"
	"slices"

	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A grid is the place of a table's rows in a sheet. It is the [text.Sheet].
type grid struct {
	*workbook
	part        string
	top         int // the first line
	left, right int // the first and the last column
}

// A pass cuts the rows of a grid into blocks.
type pass struct {
	*grid
	reader *rowReader
	line   int  // the next to be put in a block
	ahead  *row // read, but below line
	offset int64
	size   int // of the next block's text
	err    error
}

const smallBlock, usualBlock = 16 << 10, 256 << 10

// Blocks implements [text.Sheet].
func (g *grid) Blocks(small bool) (func() (*text.Block, error), error) {
	reader, err := g.rows(g.part)
	p := &pass{grid: g, reader: reader, line: g.top, size: usualBlock}
	if small {
		p.size = smallBlock
	}
	return p.next, err
}

// next returns the rows before a fault first, and then the fault.
func (p *pass) next() (*text.Block, error) {
	if p.err != nil {
		return nil, p.err
	}
	b := text.NewBlock(pool.Get(p.size + p.size/8)[:0], false)
	for steps := 0; len(b.Text) < p.size && steps < p.size && p.err == nil; steps++ {
		p.step(b)
	}
	b.End, b.Offset = len(b.Text), p.offset
	p.offset, p.size = p.offset+int64(b.End), min(2*p.size, usualBlock)
	return b, nil
}

// step takes one row, or one line of the gap above it. An empty line is a row of
// NULLs on request, and in a table of one column if a value follows it.
func (p *pass) step(b *text.Block) {
	r := p.ahead
	if p.ahead = nil; r == nil {
		r = p.reader.next()
	}
	keep := p.Options.KeepEmptyRows
	switch single := p.left == p.right; {
	case r == nil:
		p.end(b)
	case r.line < p.top, !keep && (len(r.cells) == 0 || !single && r.blank()):
	case r.line > p.line && (keep || single):
		p.add(b, &row{line: p.line})
		p.ahead = r
	default:
		b.Skipped += r.line - p.line
		p.add(b, r)
	}
}

func (p *pass) end(b *text.Block) {
	if p.err = p.reader.err(); p.err != nil {
		return
	}
	b.Footer = p.footer()
	if b.Final, p.err = true, io.EOF; p.reader.merged {
		b.Remark = "the sheet has merged cells: a value is read in the first cell of its range, and is not repeated in the others"
	}
}

// footer returns the rows that skip_footer has held back, with a blank record for each gap.
func (p *pass) footer() []text.Record {
	rows := slices.DeleteFunc(slices.Clone(p.reader.held), func(r row) bool { return r.blank() })
	if len(rows) == 0 {
		return nil
	}
	columns := make([]int, p.right-p.left+1)
	for i := range columns {
		columns[i] = p.left + i
	}
	footer := records(rows[:min(len(rows), text.HeadRecords)], columns)
	if rows[0].line > p.line {
		return slices.Insert(footer, 0, text.Record{Line: p.line})
	}
	return footer
}

// add appends a record whose text is the row's cells between tabs.
func (p *pass) add(b *text.Block, r *row) {
	first, width := len(b.Cells), p.right-p.left+1
	span := text.Span{Start: uint32(len(b.Text))}
	b.Cells = slices.Grow(b.Cells, width)[:first+width]
	cells := b.Cells[first:]
	clear(cells)
	var stray *placedCell
	column := p.left
	for i, c := range r.cells {
		for ; column < c.column; column++ {
			b.Text = append(b.Text, '\t')
		}
		if at := c.column - p.left; uint(at) < uint(width) {
			cells[at] = text.Cell{Start: uint32(len(b.Text)), Size: c.Size}
		} else if stray == nil && !r.isBlank(c) {
			stray = &r.cells[i]
		}
		b.Text = append(b.Text, c.In(r.text)...)
	}
	for ; column < p.right; column++ {
		b.Text = append(b.Text, '\t')
	}
	b.Text = append(b.Text, '\n')
	span.End, p.line = uint32(len(b.Text)), r.line+1
	b.Numbers = append(b.Numbers, text.RowNumber{Start: span.Start, Line: uint32(r.line)})
	if stray == nil {
		b.Rows = append(b.Rows, span)
		return
	}
	b.Cells = b.Cells[:first]
	b.Faults = append(b.Faults, text.Fault{Span: span, Cell: string(stray.In(r.text)), Reason: fmt.Sprintf(
		"the row has a value in column %s, which has no name and was empty until here", appendColumn(nil, stray.column))})
}
