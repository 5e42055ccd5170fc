package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/berthdata/berth/connector"
)

type readCommand struct {
	Source  string   `arg:"" help:"A table, a path or a URL."`
	Columns []string `placeholder:"A,B" help:"Print only these columns."`
	Where   *string  `placeholder:"EXPR" help:"Print only the rows that match, such as \"status = 'open' AND id > 10\"."`
	Limit   *int64   `placeholder:"N" help:"Stop after so many rows."`
	Stats   bool     `help:"End standard error with the work done, as one line of JSON."`
	BadRows string   `placeholder:"FILE" help:"Go on past rows that cannot be read, and write each to this new file as a line of JSON."`
	sourceFlags
	formatFlag
}

func (c *readCommand) Run(a *app) error {
	scan, err := c.scan()
	if err != nil {
		return err
	}
	from, err := a.source(c.Source, c.sourceFlags)
	if err != nil {
		return err
	}
	if c.BadRows == "" {
		return c.print(a, from, scan)
	}
	return writeAtomically(c.BadRows, false, func(w io.Writer) error {
		lines, count := json.NewEncoder(w), 0
		scan.OnBadRow = func(row connector.BadRow) error {
			count++
			return lines.Encode(badRow{row.File, row.Line, row.Column, row.Reason, row.Text})
		}
		defer func() { a.notes([]string{fmt.Sprintf("bad rows left out: %d", count)}) }()
		return c.print(a, from, scan)
	})
}

type badRow struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	Text   string `json:"text"`
}

func (c *readCommand) print(a *app, from source, scan connector.Scan) error {
	rows, err := a.read(from, scan)
	if err != nil {
		return err
	}
	err = a.printRows(rows, c.formatFlag)
	a.notes(rows.Notes())
	if err != nil || !c.Stats {
		return err
	}
	return a.showStats(rows.Stats())
}

func (a *app) showStats(stats connector.Stats) error {
	line, err := json.Marshal(stats)
	a.sayf("%s", line)
	return err
}

func (c *readCommand) scan() (scan connector.Scan, err error) {
	scan.Columns = c.Columns
	scan.Where, err = whereOf(c.Where)
	switch {
	case c.Limit == nil:
	case *c.Limit < 0:
		return scan, usagef("--limit cannot be negative")
	case *c.Limit == 0: // To a Scan, 0 is no limit.
		scan.Where = connector.Disjunction{}
	default:
		scan.Limit = *c.Limit
	}
	return scan, err
}
