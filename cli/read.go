package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/berthdata/berth/connector"
)

type readCommand struct {
	Source  string   `arg:"" help:"The table, file, folder, glob or URL to read."`
	Columns []string `placeholder:"A,B" help:"Print only these columns."`
	Where   *string  `placeholder:"EXPR" help:"Print only the rows that match this filter, such as \"status = 'open' AND id > 10\"."`
	Limit   *int64   `placeholder:"N" help:"Print at most N rows."`
	Stats   bool     `help:"Print the rows, bytes and files read as one line of JSON, at the end of standard error."`
	BadRows string   `placeholder:"FILE" help:"Skip rows that cannot be parsed, and write each to this new file as a line of JSON."`
	sourceFlags
	formatFlag
}

func (c *readCommand) Run(a *app) error {
	scan, err := c.scan()
	if err != nil {
		return err
	}
	from, err := a.tables.source(c.Source, c.sourceFlags)
	if err != nil {
		return err
	}
	if c.BadRows == "" {
		return c.printScan(a, from, scan)
	}
	return writeAtomically(c.BadRows, false, func(w io.Writer) error {
		lines, count := json.NewEncoder(w), 0
		scan.OnBadRow = func(row connector.BadRow) error {
			count++
			return lines.Encode(badRow{row.File, row.Line, row.Column, row.Reason, row.Text})
		}
		defer func() { a.showNotes([]string{fmt.Sprintf("bad rows left out: %d", count)}) }()
		return c.printScan(a, from, scan)
	})
}

// A badRow is one line of the file that --bad-rows names.
type badRow struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	Text   string `json:"text"`
}

func (c *readCommand) printScan(a *app, from tableRef, scan connector.Scan) error {
	rows, err := a.runs.read(from, scan)
	if err != nil {
		return err
	}
	err = a.printRows(rows, c.formatFlag)
	a.showNotes(rows.Notes())
	if err != nil || !c.Stats {
		return err
	}
	return a.showStats(rows.Stats())
}

// showStats prints the statistics of a read on standard error.
func (c *console) showStats(stats connector.Stats) error {
	line, err := json.Marshal(stats)
	c.messagef("%s", line)
	return err
}

// parseWhere parses the value of --where, which is nil if the flag was not given.
func parseWhere(text *string) (connector.Filter, error) {
	if text == nil {
		return nil, nil
	}
	filter, err := connector.ParseFilter(*text)
	if err != nil {
		return nil, usagef("--where: %w", err)
	}
	return filter, nil
}

func (c *readCommand) scan() (scan connector.Scan, err error) {
	scan.Columns = c.Columns
	scan.Where, err = parseWhere(c.Where)
	switch {
	case c.Limit == nil:
	case *c.Limit < 0:
		return scan, usagef("--limit cannot be negative")
	case *c.Limit == 0: // In a Scan, 0 means no limit. An empty OR matches no row.
		scan.Where = connector.Disjunction{}
	default:
		scan.Limit = *c.Limit
	}
	return scan, err
}
