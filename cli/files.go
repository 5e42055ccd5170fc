package cli

import (
	"io"

	"github.com/berthdata/berth/connector"
)

type lsCommand struct {
	Glob string `arg:"" optional:"" help:"Which files, such as 'inbound/**/*.csv' or 's3://bucket/**'; all of them if it is left out."`
	formatFlag
}

func (c *lsCommand) Run(a *app) error {
	conn, glob, err := a.locate(c.Glob)
	if err != nil {
		return err
	}
	if home, _ := a.home(); conn != home && !connector.IsURL(glob) {
		a.notes([]string{"paths are relative to " + conn.Root()})
	}
	scan := connector.Scan{Path: glob}
	if c.Format == "table" {
		scan.Columns = []string{"path", "size", "modified_time"}
	}
	rows, err := a.read(source{conn, connector.Files}, scan)
	if err != nil {
		return err
	}
	return a.printRows(rows, c.formatFlag)
}

type catCommand struct {
	Path string `arg:"" help:"The path or URL of the file."`
}

func (c *catCommand) Run(a *app) error {
	conn, path, err := a.locate(c.Path)
	if err != nil {
		return err
	}
	run, err := a.begin(conn)
	if err != nil {
		return err
	}
	content, err := run.Open(a.ctx, connector.ContentRef{Resource: path})
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{a.out}, content, make([]byte, 256<<10)) // A bare Writer takes the buffer.
	return err
}
