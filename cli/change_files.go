package cli

import (
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

type putCommand struct {
	Path  string `arg:"" help:"The file to write: a path under the root, or a URL."`
	From  string `required:"" placeholder:"FILE" help:"The local file to copy, which may be outside the root. Use - for standard input."`
	Force bool   `help:"Replace the file if it exists."`
	approvalFlags
}

func (c *putCommand) Run(a *app) error {
	conn, put, err := a.writeFileEffect(c.Path, c.Force)
	if err != nil {
		return err
	}
	put.Content = a.in
	if c.From != "-" {
		file, err := os.Open(c.From)
		if err != nil {
			return err
		}
		defer file.Close()
		put.Content = file
	}
	return a.previewAndApply(conn, c.approvalFlags, nil, put)
}

// transactionFlag goes with a command that changes many files.
type transactionFlag struct {
	Transaction bool `help:"Change all the files or none. By default, one file can fail while the others succeed."`
}

// group returns the effects as the items of a plan.
func (f transactionFlag) group(all []effects.Effect) []effects.Effect {
	if f.Transaction {
		return []effects.Effect{effects.Transaction{Items: all}}
	}
	return all
}

type rmCommand struct {
	Glob string `arg:"" help:"A path, URL or glob of the files to delete, such as 'inbound/*.csv'."`
	transactionFlag
	approvalFlags
}

func (c *rmCommand) Run(a *app) error {
	conn, glob, err := a.locateForWrite(c.Glob)
	if err != nil {
		return err
	}
	entries, err := a.runs.matchFiles(conn, glob)
	if err != nil {
		return err
	}
	items := make([]effects.Effect, len(entries))
	for i, entry := range entries {
		items[i] = effects.DeleteFile{Path: entry.Path, IfVersion: entry.Version}
	}
	return a.previewAndApply(conn, c.approvalFlags, nil, c.group(items)...)
}

type mvCommand struct {
	Glob  string `arg:"" help:"A path or glob of the files to move, such as 'inbound/*.csv'."`
	Dest  string `arg:"" help:"The folder to move the files into, or the new path of a single file."`
	Force bool   `help:"Replace files that exist at the destination."`
	transactionFlag
	approvalFlags
}

func (c *mvCommand) Run(a *app) error {
	if connector.IsURL(c.Glob) || connector.IsURL(c.Dest) {
		return usagef("mv works only on files under the root; to move an object, copy it with cat and put, and then delete it with rm")
	}
	c.Glob, c.Dest = strings.TrimPrefix(c.Glob, connector.LocalScheme), strings.TrimPrefix(c.Dest, connector.LocalScheme)
	conn, err := a.defaultFolder()
	if err != nil {
		return err
	}
	if c.Dest == "" {
		return usagef(`the destination is empty; to move files to the root, use "."`)
	}
	entries, err := a.runs.matchFiles(conn, c.Glob)
	if err != nil {
		return err
	}
	// In the destination folder, each file keeps the part of its path that follows base.
	base, _ := doublestar.SplitPattern(path.Clean(c.Glob))
	isSingle := isSingleFile(entries, c.Glob)
	if isSingle {
		base = path.Dir(entries[0].Path)
	}
	intoFolder := !isSingle || strings.HasSuffix(c.Dest, "/") || isFolderIn(conn, c.Dest)
	items := make([]effects.Effect, len(entries))
	for i, entry := range entries {
		move := effects.Move{Path: entry.Path, Destination: c.Dest, Overwrite: c.Force, IfVersion: entry.Version}
		if intoFolder {
			move.Destination = strings.TrimSuffix(c.Dest, "/") + "/" + strings.TrimPrefix(entry.Path, base+"/")
		}
		items[i] = move
	}
	return a.previewAndApply(conn, c.approvalFlags, nil, c.group(items)...)
}
