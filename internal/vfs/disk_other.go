//go:build !linux && !darwin

package vfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/berthdata/berth/connector"
)

// On these systems files can be read and written. But they have no inode numbers and no
// locks, so effects are refused.

const openDirFlags = 0

func (d *disk) openToRead(name string) (Reader, error) {
	f, err := d.root.Open(name)
	return &file{File: f}, err
}

func describe(info fs.FileInfo, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	modified := info.ModTime().UnixNano()
	return Info{Size: info.Size(), Modified: modified, Changed: modified, Mode: info.Mode()}, nil
}

func statFile(f *os.File) (Info, error) { return describe(f.Stat()) }

func (d *disk) Lstat(name string) (Info, error) {
	info, err := describe(d.root.Lstat(name))
	return info, d.wrapError("stat", name, err)
}

func (d *disk) ReadDir(name string) ([]Entry, error) {
	dir, err := d.openDir(name)
	if err != nil {
		return nil, d.wrapError("list", name, err)
	}
	defer dir.Close()
	infos, err := dir.Readdir(-1)
	entries := make([]Entry, len(infos))
	for i, info := range infos {
		entries[i].Name = info.Name()
		entries[i].Info, _ = describe(info, nil)
	}
	return entries, d.wrapError("list", name, err)
}

func (d *disk) renameAtomically(string, string, RenameMode) error { return errors.ErrUnsupported }

func (d *disk) Lock(_ context.Context, _ string, spans ...Span) (io.Closer, error) {
	if OnlyShared(spans) { // There can be no writer to exclude.
		return io.NopCloser(nil), nil
	}
	return nil, connector.Errorf(connector.ErrUnsupported, "effects need Linux or macOS")
}

func startWriteBack(*os.File, int64, int64) {}
