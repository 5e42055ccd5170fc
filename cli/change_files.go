package cli

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

type putCommand struct {
	Path  string `arg:"" help:"Where the file goes: a path under the root, or a URL."`
	From  string `required:"" placeholder:"FILE" help:"The file to copy, which may lie anywhere; - is standard input."`
	Force bool   `help:"Replace a file that is there."`
	approvalFlags
}

func (c *putCommand) Run(a *app) error {
	conn, put, err := a.writing(c.Path, c.Force)
	if err != nil {
		return err
	}
	if put.Content = a.in; c.From != "-" {
		file, err := os.Open(c.From)
		if err != nil {
			return err
		}
		defer file.Close()
		put.Content = file
	}
	return a.carryOut(conn, c.approvalFlags, nil, put)
}

type rmCommand struct {
	Glob string `arg:"" help:"Which files, such as 'inbound/*.csv'."`
	approvalFlags
}

func (c *rmCommand) Run(a *app) error {
	conn, glob, err := a.owner(c.Glob)
	if err != nil {
		return err
	}
	entries, err := a.matching(conn, glob)
	if err != nil {
		return err
	}
	items := make([]effects.Effect, len(entries))
	for i, e := range entries {
		items[i] = effects.DeleteFile{Path: e.Path, IfVersion: e.Version}
	}
	return a.carryOut(conn, c.approvalFlags, nil, items...)
}

type mvCommand struct {
	Glob  string `arg:"" help:"Which files, such as 'inbound/*.csv'."`
	Dest  string `arg:"" help:"The new path of one file, or else a folder."`
	Force bool   `help:"Replace files that are there."`
	approvalFlags
}

func (c *mvCommand) Run(a *app) error {
	if connector.IsURL(c.Glob) || connector.IsURL(c.Dest) {
		return usagef("mv is for files under the root; copy an object with cat and put, and then rm it")
	}
	c.Glob, c.Dest = strings.TrimPrefix(c.Glob, connector.LocalScheme), strings.TrimPrefix(c.Dest, connector.LocalScheme)
	conn, err := a.home()
	if err != nil {
		return err
	}
	if c.Dest == "" {
		return usagef(`the destination is empty; the root is "."`)
	}
	entries, err := a.matching(conn, c.Glob)
	if err != nil {
		return err
	}
	base, _ := doublestar.SplitPattern(path.Clean(c.Glob))
	one := isOnly(entries, c.Glob)
	if one {
		base = path.Dir(entries[0].Path)
	}
	intoFolder := !one || strings.HasSuffix(c.Dest, "/") || isFolder(conn, c.Dest)
	items := make([]effects.Effect, len(entries))
	for i, e := range entries {
		move := effects.Move{Path: e.Path, Destination: c.Dest, Overwrite: c.Force, IfVersion: e.Version}
		if intoFolder {
			move.Destination = strings.TrimSuffix(c.Dest, "/") + "/" + strings.TrimPrefix(e.Path, base+"/")
		}
		items[i] = move
	}
	return a.carryOut(conn, c.approvalFlags, nil, items...)
}

// matching lists the files to change. They have to be asked for as files, and
// there has to be one.
func (a *app) matching(conn connector.Connector, glob string) (entries []connector.Entry, err error) {
	folder := usagef("%q is a folder; its files are %q", glob, path.Join(glob, "**"))
	if home, ok := conn.(*local.Conn); ok && isFolder(home, glob) {
		return nil, folder
	}
	run, err := a.begin(conn)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	for e, err := range connector.ListFiles(a.ctx, run, glob) {
		if err != nil {
			return nil, err
		}
		if name := path.Clean(glob); !strings.ContainsAny(name, "*?") && (name == "." || strings.HasPrefix(e.Path, name+"/")) {
			return nil, folder // In a bucket, only its files tell.
		}
		entries = append(entries, e)
	}
	if entries == nil {
		return nil, fmt.Errorf("no file matches %q", glob)
	}
	return entries, nil
}

// isOnly tells whether name was the path of a file, and no glob.
func isOnly(entries []connector.Entry, name string) bool {
	return len(entries) == 1 && (entries[0].Path == name || entries[0].Path == path.Clean(name))
}

func isFolder(conn *local.Conn, name string) bool {
	info, err := os.Stat(filepath.Join(conn.Root(), name))
	return err == nil && info.IsDir()
}
