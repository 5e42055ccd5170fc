package sftp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/berthdata/berth/connector/internal/remote"
)

// describe builds a file's version from its size and its modification time in seconds, which is all that SFTP
// reports.
func describe(key string, info fs.FileInfo) remote.Info {
	return remote.Info{Key: key, Version: fmt.Sprintf("%d-%d", info.Size(), info.ModTime().Unix()), Size: info.Size(), Modified: info.ModTime()}
}

func (d *driver) Stat(ctx context.Context, key string) (remote.Info, error) {
	return withSession(ctx, d, func(s *session) (remote.Info, error) {
		_, info, err := s.file(key)
		if err != nil {
			return remote.Info{}, err
		}
		return describe(key, info), nil
	})
}

// Read reports bytes as read only after it has checked that the open file is still unchanged.
func (d *driver) Read(ctx context.Context, file remote.Info, p []byte, off int64) (int, error) {
	// SFTP reports times in whole seconds, so a file can change again within the same second and keep its version.
	// Wait until that second is over.
	if wait := time.Until(file.Modified.Add(1100 * time.Millisecond)); wait < 3*time.Second {
		remote.Sleep(ctx, wait)
	}
	return withSession(ctx, d, func(s *session) (int, error) {
		serverPath, _, err := s.file(file.Key)
		if err != nil {
			return 0, err
		}
		f, err := s.Open(serverPath)
		if err != nil {
			return 0, err
		}
		defer f.Close()
		n, errRead := f.ReadAt(p, off)
		switch info, err := f.Stat(); {
		case err != nil:
			return 0, err
		case describe(file.Key, info).Version != file.Version:
			return 0, remote.ErrReplaced
		case n < len(p):
			return 0, errRead
		}
		return n, nil
	})
}

// List returns all matches in one page.
func (d *driver) List(ctx context.Context, q remote.Query) (remote.Page, error) {
	return withSession(ctx, d, func(s *session) (page remote.Page, _ error) {
		folder, _ := path.Split(q.Prefix)
		serverPath, info, err := s.resolve(strings.TrimSuffix(folder, "/"))
		if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			return page, nil
		} else if err != nil {
			return page, err
		}
		err = s.walk(ctx, serverPath, folder, q, &page)
		return page, err
	})
}

// walk adds the files of a directory to page. serverPath is the directory's path on the server, and folder is the
// prefix of its files' keys. A symbolic link is followed only to a file within the root.
func (s *session) walk(ctx context.Context, serverPath, folder string, q remote.Query, page *remote.Page) error {
	entries, err := s.ReadDirContext(ctx, serverPath)
	if err != nil {
		return err
	}
	for _, info := range entries {
		key := folder + info.Name()
		switch {
		case !strings.HasPrefix(key, q.Prefix):
		case info.IsDir() && q.Depth != 1:
			err = s.walk(ctx, path.Join(serverPath, info.Name()), key+"/", remote.Query{Depth: max(q.Depth-1, 0)}, page)
		case info.Mode()&fs.ModeSymlink != 0:
			if _, info, err = s.file(key); err == nil {
				page.Files = append(page.Files, describe(key, info))
			}
		case info.Mode().IsRegular():
			page.Files = append(page.Files, describe(key, info))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errOutside) && !errors.Is(err, errLoop) {
			return err
		}
	}
	return nil
}
