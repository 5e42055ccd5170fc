package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

type schemaCommand struct {
	Source string `arg:"" help:"The table, file, folder, glob or URL to describe."`
	JSON   bool   `help:"Print a declaration that you can paste into \"tables\" in berth.json."`
	sourceFlags
}

func (c *schemaCommand) Run(a *app) error {
	const sampleRows = 5
	c.allowsKey = c.JSON
	from, err := a.tables.source(c.Source, c.sourceFlags)
	if err != nil {
		return err
	}
	run, err := a.runs.begin(from.conn)
	if err != nil {
		return err
	}
	scan := connector.Scan{Source: from.name, Limit: sampleRows}
	description, err := run.Describe(a.ctx, scan)
	if err != nil {
		return err
	}
	columns, err := connector.ColumnsOf(description.Schema)
	if err != nil {
		return err
	}
	defer a.showNotes(description.Notes)
	if c.JSON {
		return printDeclaration(a, from, description, columns)
	}
	if err := printLayout(a, description, columns); err != nil {
		return err
	}
	rows, err := run.Read(a.ctx, scan)
	if err != nil {
		return err
	}
	return a.printRows(rows, formatFlag{"table"})
}

// printLayout prints the format, the options and the columns of a table.
func printLayout(a *app, description connector.Description, columns connector.Columns) error {
	text := ""
	if description.Format != "" {
		text = "format: " + description.Format + "\n"
		if description.Files > 0 {
			text += fmt.Sprintf("files: %d\n", description.Files)
		}
		for _, key := range slices.Sorted(maps.Keys(description.Options)) {
			text += key + ": " + escape(description.Options[key]) + "\n"
		}
		text += "\n"
	}
	if err := a.print(text); err != nil {
		return err
	}
	g := newGrid(a.out, "column", "type")
	for _, column := range columns {
		g.add(column.Name, column.Type.String())
	}
	if err := g.flush(); err != nil {
		return err
	}
	return a.print("\n")
}

// printDeclaration prints an entry for berth.json with all columns and detected options, so that
// nothing is left to infer.
func printDeclaration(a *app, from tableRef, description connector.Description, columns connector.Columns) error {
	conn, ok := from.conn.(*local.Conn)
	if !ok || description.Format == "" {
		return usagef("--json needs a table that is stored in files, and %s is not one", from.name)
	}
	declared, err := conn.Table(from.name)
	if err != nil {
		return err
	}
	var options []string
	for key, value := range description.Options {
		options = append(options, key+"="+value)
	}
	declaration, err := declarationOf(description.Origin.Resource, options)
	if err != nil {
		return fmt.Errorf("cannot declare the options that were detected: %w", err)
	}
	declaration.Format, declaration.Key, declaration.Columns = description.Format, declared.Key, columns
	if description.Files > 0 { // In a folder each file has the format of its extension, unless one was declared.
		declaration.Format = declared.Format
	}
	return writeJSON(a.out, declaration)
}
