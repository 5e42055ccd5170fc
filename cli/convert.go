package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local"
)

type convertCommand struct {
	In     string   `arg:"" help:"The file, folder, glob, URL or connection.table to read."`
	Out    string   `arg:"" help:"The file or URL to write, in the format of its extension."`
	Force  bool     `help:"Replace OUT if it exists."`
	SetOut []string `placeholder:"KEY=VALUE" sep:"none" help:"A table option for OUT, such as format=csv."`
	sourceFlags
}

func (c *convertCommand) Run(a *app) error {
	fromConfigured := connector.IsURL(c.In) || c.namesTable(a)
	if a.flags.Root != "" || a.flags.Config != "" && !fromConfigured && !connector.IsURL(c.Out) {
		return usagef("convert takes any two paths, and no root or configuration unless one is a URL or a table")
	}
	if connector.IsURL(c.Out) { // Other errors would show a password or a signature in it.
		if _, _, err := a.owner(c.Out); err != nil {
			return err
		}
	}
	in, err := tableAt(c.In, c.Set)
	if err != nil {
		return usagef("--set: %w", err)
	}
	out, err := tableAt(c.Out, c.SetOut)
	if err != nil {
		return usagef("--set-out: %w", err)
	}
	if _, _, err := out.Codec(); err != nil {
		return usagef("%w, as in --set-out format=csv", err)
	}
	if err := checkOutputOptions(out, c.SetOut); err != nil {
		return err
	}
	var from source
	if fromConfigured {
		from, err = a.source(c.In, c.sourceFlags)
	} else {
		anywhere := &app{ctx: a.ctx, console: a.console, unconfined: true}
		defer anywhere.close()
		from, err = anywhere.declareSource(in, c.sourceFlags)
	}
	if err != nil {
		return err
	}
	write := writeAtomically
	if connector.IsURL(c.Out) {
		write = a.upload
	} else if strings.HasPrefix(c.Out, connector.LocalScheme) {
		return usagef("convert writes no file under a root; use store")
	}
	err = write(c.Out, c.Force, func(w io.Writer) error {
		rows, err := a.read(from, connector.Scan{Native: true, Nested: filescan.HasStructs(cmp.Or(out.Format, local.FormatOf(out.Path)))})
		if err != nil {
			return err
		}
		defer rows.Release()
		_, err = a.encode(w, out, rows)
		a.notes(rows.Notes())
		return err
	})
	if errors.Is(err, errTaken) {
		return fmt.Errorf("%w; --force replaces it", err)
	}
	return err
}

// namesTable tells whether IN is no path here, and starts with the name of a connection.
func (c *convertCommand) namesTable(a *app) bool {
	connection, _, dotted := strings.Cut(c.In, ".")
	if _, err := os.Lstat(c.In); err == nil || !dotted || strings.Contains(c.In, "/") || local.FormatOf(c.In) != "" {
		return strings.HasPrefix(c.In, connector.LocalScheme)
	}
	return a.connect() != nil || a.connections[connection] != nil && !a.unconfined // Reading it tells what is wrong with the configuration.
}
