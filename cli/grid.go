package cli

import (
	"bufio"
	"io"
	"slices"

	"github.com/rivo/uniseg"
)

const (
	measuredRows  = 1000    // are held back to find the widths,
	measuredBytes = 4 << 20 // or as many as fit in this
	widestColumn  = 60      // a longer cell sticks out; none is ever cut
)

// A grid lines up rows as they come. After the first ones, a wider cell widens
// its column from there on.
type grid struct {
	w      *bufio.Writer
	widths []int
	right  []bool // the column is aligned on the right

	row       []cell // the one being added
	held      [][]cell
	heldBytes int
	streaming bool
}

// A cell is text that is safe to print, and the columns that it takes on a terminal.
type cell struct {
	text  string
	width int
}

func cellOf(text string) cell {
	if isPlain(text) {
		return cell{text, len(text)}
	}
	text = escape(text)
	return cell{text, uniseg.StringWidth(text)}
}

func newGrid(w io.Writer, header ...string) *grid {
	g := &grid{w: bufio.NewWriterSize(w, 64<<10), widths: make([]int, len(header)), right: make([]bool, len(header))}
	g.add(header...)
	return g
}

// add adds a row. A failure to write shows in flush.
func (g *grid) add(texts ...string) {
	g.row = g.row[:0]
	for i, text := range texts {
		c := cellOf(text)
		if c.width <= widestColumn {
			g.widths[i] = max(g.widths[i], c.width)
		}
		g.row, g.heldBytes = append(g.row, c), g.heldBytes+len(c.text)+1
	}
	if g.streaming {
		g.write(g.row)
	} else if g.held = append(g.held, slices.Clone(g.row)); len(g.held) > measuredRows || g.heldBytes > measuredBytes {
		g.stream()
	}
}

func (g *grid) stream() {
	for _, cells := range g.held {
		g.write(cells)
	}
	g.held, g.streaming = nil, true
}

func (g *grid) write(cells []cell) {
	line, gap := g.w.AvailableBuffer(), 0
	for i, c := range cells {
		padding := max(g.widths[i]-c.width, 0)
		if g.right[i] {
			gap, padding = gap+padding, 0
		}
		for ; gap > 0 && c.text != ""; gap-- { // No line ends in padding.
			line = append(line, ' ')
		}
		line, gap = append(line, c.text...), gap+padding+2
	}
	_, _ = g.w.Write(append(line, '\n')) // The writer keeps its first error.
}

func (g *grid) flush() error {
	g.stream()
	return g.w.Flush()
}
