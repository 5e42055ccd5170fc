package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

type schemaCommand struct {
	Source string `arg:"" help:"A table, a path or a URL."`
	JSON   bool   `help:"Print an entry for the \"tables\" of berth.json."`
	sourceFlags
}

func (c *schemaCommand) Run(a *app) error {
	const firstRows = 5
	c.showsKey = c.JSON
	from, err := a.source(c.Source, c.sourceFlags)
	if err != nil {
		return err
	}
	run, err := a.begin(from.conn)
	if err != nil {
		return err
	}
	scan := connector.Scan{Source: from.name, Limit: firstRows}
	found, err := run.Describe(a.ctx, scan)
	if err != nil {
		return err
	}
	columns, err := connector.ColumnsOf(found.Schema)
	if err != nil {
		return err
	}
	defer a.notes(found.Notes)
	if c.JSON {
		return printEntry(a, from, found, columns)
	}
	if err := printLayout(a, found, columns); err != nil {
		return err
	}
	rows, err := run.Read(a.ctx, scan)
	if err != nil {
		return err
	}
	return a.printRows(rows, formatFlag{"table"})
}

func printLayout(a *app, found connector.Description, columns connector.Columns) error {
	text := ""
	if found.Format != "" {
		text = "format: " + found.Format + "\n"
		if found.Files > 0 {
			text += fmt.Sprintf("files: %d\n", found.Files)
		}
		for _, key := range slices.Sorted(maps.Keys(found.Options)) {
			text += key + ": " + escape(found.Options[key]) + "\n"
		}
		text += "\n"
	}
	if err := a.show(text); err != nil {
		return err
	}
	g := newGrid(a.out, "column", "type")
	for _, column := range columns {
		g.add(column.Name, column.Type.String())
	}
	if err := g.flush(); err != nil {
		return err
	}
	return a.show("\n")
}

// printEntry prints a declaration that leaves nothing to be found.
func printEntry(a *app, from source, found connector.Description, columns connector.Columns) error {
	conn, ok := from.conn.(*local.Conn)
	if !ok || found.Format == "" {
		return usagef("--json is for a table in a file, which %s is not", from.name)
	}
	declared, err := conn.Table(from.name)
	if err != nil {
		return err
	}
	var pairs []string
	for key, value := range found.Options {
		pairs = append(pairs, key+"="+value)
	}
	entry, err := tableAt(found.Origin.Resource, pairs)
	if err != nil {
		return fmt.Errorf("the options found: %w", err)
	}
	entry.Format, entry.Key, entry.Columns = found.Format, declared.Key, columns
	if found.Files > 0 { // Each tells its own, unless the table did.
		entry.Format = declared.Format
	}
	return writeJSON(a.out, entry)
}
