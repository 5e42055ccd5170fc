package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

type convertCommand struct {
	In     string   `arg:"" help:"The file, folder, glob, URL or CONNECTION.TABLE to read."`
	Out    string   `arg:"" help:"The file or URL to write. Its extension sets the format."`
	Force  bool     `help:"Replace OUT if it exists."`
	SetOut []string `placeholder:"KEY=VALUE" sep:"none" help:"An option for writing OUT, such as format=csv or compression=zstd. Repeat it for more options."`
	sourceFlags
}

// Run converts between two paths that may lie anywhere. Only a URL or the name of a table
// makes it use the configuration.
func (c *convertCommand) Run(a *app) error {
	inUsesConfig := connector.IsURL(c.In) || c.inNamesTable(a.workspace)
	outIsURL := connector.IsURL(c.Out)
	if a.rootFlag != "" || a.configFlag != "" && !inUsesConfig && !outIsURL {
		return usagef("convert takes any two paths, so it has no use for --root, and needs --config only for a URL or a table")
	}
	if outIsURL { // Check the URL first, because later errors would print any password or signature in it.
		if _, _, err := a.locateForWrite(c.Out); err != nil {
			return err
		}
	}
	in, err := declarationOf(c.In, c.Set)
	if err != nil {
		return usagef("--set: %w", err)
	}
	out, err := c.outDeclaration()
	if err != nil {
		return err
	}
	var from tableRef
	if inUsesConfig {
		from, err = a.tables.source(c.In, c.sourceFlags)
	} else {
		withoutConfig := newApp(a.ctx, a.console, globalFlags{})
		withoutConfig.unconfined = true
		defer withoutConfig.close()
		from, err = withoutConfig.tables.declareSource(in, c.sourceFlags)
	}
	if err != nil {
		return err
	}
	writeOut := writeAtomically
	if outIsURL {
		writeOut = a.upload
	} else if strings.HasPrefix(c.Out, connector.LocalScheme) {
		return usagef("convert cannot write to a %s path; use store, or give a plain path", connector.LocalScheme)
	}
	err = writeOut(c.Out, c.Force, func(w io.Writer) error { return convertRows(a, w, from, out) })
	if errors.Is(err, errAlreadyExists) {
		return fmt.Errorf("%w; --force replaces it", err)
	}
	return err
}

// outDeclaration returns the format and the options of OUT, and checks them.
func (c *convertCommand) outDeclaration() (local.Table, error) {
	out, err := declarationOf(c.Out, c.SetOut)
	if err != nil {
		return out, usagef("--set-out: %w", err)
	}
	if _, _, err := out.Codec(); err != nil {
		return out, usagef("%w, as in --set-out format=csv", err)
	}
	return out, checkOutputOptions(out, c.SetOut)
}

// convertRows writes the rows of a table to w, in the format of out.
func convertRows(a *app, w io.Writer, from tableRef, out local.Table) error {
	rows, err := a.runs.read(from, connector.Scan{Native: true, Nested: keepsStructs(out)})
	if err != nil {
		return err
	}
	defer rows.Release()
	err = encodeRows(a.ctx, w, out, rows)
	a.showNotes(rows.Notes())
	return err
}

// inNamesTable reports whether IN is resolved through the configuration. That is so if it has
// the form connection.table, and no file has that name.
func (c *convertCommand) inNamesTable(w *workspace) bool {
	if strings.HasPrefix(c.In, connector.LocalScheme) {
		return true
	}
	connection, _, hasDot := strings.Cut(c.In, ".")
	_, statErr := os.Lstat(c.In)
	if statErr == nil || !hasDot || strings.Contains(c.In, "/") || local.FormatOf(c.In) != "" {
		return false
	}
	if w.connect() != nil {
		return true // Resolving the name then reports what is wrong with the configuration.
	}
	return w.connections[connection] != nil && !w.unconfined
}
