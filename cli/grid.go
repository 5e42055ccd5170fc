package cli

import (
	"bufio"
	"io"
	"slices"

	"github.com/rivo/uniseg"
)

const (
	// A grid holds back its first rows to measure the columns, up to either of these limits.
	measuredRows  = 1000
	measuredBytes = 4 << 20

	// A longer cell does not widen its column. It is printed in full, and shifts the rest of its row.
	maxColumnWidth = 60
)

// A grid prints rows in aligned columns, without holding them all in memory. It measures the
// columns on the first rows. After those, a wider cell widens its column from that row on.
type grid struct {
	w          *bufio.Writer
	widths     []int
	alignRight []bool

	row       []cell   // the row that is being added
	held      [][]cell // the rows that have not been written yet
	heldBytes int
	streaming bool // the columns have been measured, and rows are written at once
}

// A cell is text that is safe to print, and its width on a terminal.
type cell struct {
	text  string
	width int
}

func cellOf(text string) cell {
	if isPrintableASCII(text) {
		return cell{text, len(text)}
	}
	text = escape(text)
	return cell{text, uniseg.StringWidth(text)}
}

func newGrid(w io.Writer, header ...string) *grid {
	g := &grid{w: bufio.NewWriterSize(w, 64<<10), widths: make([]int, len(header)), alignRight: make([]bool, len(header))}
	g.add(header...)
	return g
}

// add adds a row. An error in writing it is returned by flush.
func (g *grid) add(texts ...string) {
	g.row = g.row[:0]
	for i, text := range texts {
		c := cellOf(text)
		if c.width <= maxColumnWidth {
			g.widths[i] = max(g.widths[i], c.width)
		}
		g.row = append(g.row, c)
		g.heldBytes += len(c.text) + 1
	}
	if g.streaming {
		g.write(g.row)
		return
	}
	g.held = append(g.held, slices.Clone(g.row))
	if len(g.held) > measuredRows || g.heldBytes > measuredBytes {
		g.startStreaming()
	}
}

// startStreaming writes the rows that were held back.
func (g *grid) startStreaming() {
	for _, cells := range g.held {
		g.write(cells)
	}
	g.held, g.streaming = nil, true
}

func (g *grid) write(cells []cell) {
	line := g.w.AvailableBuffer()
	gap := 0 // spaces that are written only if text follows, so that no line ends in padding
	for i, c := range cells {
		padding := max(g.widths[i]-c.width, 0)
		if g.alignRight[i] {
			gap, padding = gap+padding, 0
		}
		for ; gap > 0 && c.text != ""; gap-- {
			line = append(line, ' ')
		}
		line = append(line, c.text...)
		gap += padding + 2
	}
	_, _ = g.w.Write(append(line, '\n')) // The bufio.Writer keeps its first error for flush.
}

func (g *grid) flush() error {
	g.startStreaming()
	return g.w.Flush()
}
