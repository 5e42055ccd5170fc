package cli

import (
	"io"

	"github.com/berthdata/berth/connector"
)

type lsCommand struct {
	Glob string `arg:"" optional:"" help:"A path, URL or glob, such as 'inbound/**/*.csv' or 's3://bucket/**'. The default is all files under the root."`
	formatFlag
}

func (c *lsCommand) Run(a *app) error {
	conn, glob, err := a.locateForRead(c.Glob)
	if err != nil {
		return err
	}
	if defaultFolder, _ := a.defaultFolder(); conn != defaultFolder && !connector.IsURL(glob) {
		a.showNotes([]string{"paths are relative to " + conn.Root()})
	}
	scan := connector.Scan{Path: glob}
	if c.Format == "table" {
		scan.Columns = []string{"path", "size", "modified_time"}
	}
	rows, err := a.runs.read(tableRef{conn, connector.Files}, scan)
	if err != nil {
		return err
	}
	return a.printRows(rows, c.formatFlag)
}

type catCommand struct {
	Path string `arg:"" help:"The path or URL of the file."`
}

func (c *catCommand) Run(a *app) error {
	conn, path, err := a.locateForRead(c.Path)
	if err != nil {
		return err
	}
	run, err := a.runs.begin(conn)
	if err != nil {
		return err
	}
	content, err := run.Open(a.ctx, connector.ContentRef{Resource: path})
	if err != nil {
		return err
	}
	defer content.Close()
	// Hide the ReadFrom method of *os.File, which would make CopyBuffer ignore the larger buffer.
	out := struct{ io.Writer }{a.out}
	_, err = io.CopyBuffer(out, content, make([]byte, 256<<10))
	return err
}
