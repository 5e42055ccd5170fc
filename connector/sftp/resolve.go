package sftp

import (
	"io/fs"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
)

var (
	errOutside = connector.Errorf(connector.ErrOutsideRoot, "a link leads outside the root")
	errLoop    = connector.Errorf(connector.ErrInvalid, "too many levels of symbolic links")
)

// resolve returns the path on the server for a name. It follows symbolic links one by one, since not every server's
// realpath resolves them, and refuses a link that leaves the root.
func (s *session) resolve(name string) (serverPath string, info fs.FileInfo, err error) {
	const maxLinks = 40
	serverPath, links := s.root, 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		part := rest[0]
		if rest = rest[1:]; part == ".." && serverPath == s.root {
			return "", nil, errOutside
		}
		next := path.Join(serverPath, part)
		if info, err = s.Lstat(next); err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 && !info.IsDir() && len(rest) > 0 {
			return "", nil, fs.ErrNotExist
		} else if info.Mode()&fs.ModeSymlink == 0 {
			serverPath = next
			continue
		}
		if links++; links > maxLinks {
			return "", nil, errLoop
		}
		target, err := s.ReadLink(next)
		if err == nil && path.IsAbs(target) {
			serverPath = s.root
			target, err = s.belowRoot(target)
		}
		if err != nil {
			return "", nil, err
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return serverPath, info, nil
}

// belowRoot makes an absolute path relative to the root.
func (s *session) belowRoot(absolute string) (string, error) {
	for _, root := range []string{s.root, s.configuredRoot} {
		if rest, inside := strings.CutPrefix(absolute+"/", strings.TrimSuffix(root, "/")+"/"); inside {
			return strings.TrimSuffix(rest, "/"), nil
		}
	}
	return "", errOutside
}

// file is like resolve, but accepts only a regular file.
func (s *session) file(name string) (string, fs.FileInfo, error) {
	serverPath, info, err := s.resolve(name)
	if err == nil && !info.Mode().IsRegular() {
		err = fs.ErrNotExist
	}
	return serverPath, info, err
}
