package sftp

import (
	"io/fs"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
)

var (
	errOutside = connector.Errorf(connector.ErrOutsideRoot, "a link leads outside the root")
	errLoop    = connector.Errorf(connector.ErrInvalid, "there are too many links in a row")
)

// resolve follows the links in a path one by one, since not every server's realpath
// does, and refuses those that leave the root. It returns the path on the server.
func (s *session) resolve(name string) (at string, info fs.FileInfo, err error) {
	const mostLinks = 40
	at, links := s.root, 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		part := rest[0]
		if rest = rest[1:]; part == ".." && at == s.root {
			return "", nil, errOutside
		}
		next := path.Join(at, part)
		if info, err = s.Lstat(next); err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 && !info.IsDir() && len(rest) > 0 {
			return "", nil, fs.ErrNotExist
		} else if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		if links++; links > mostLinks {
			return "", nil, errLoop
		}
		target, err := s.ReadLink(next)
		if err == nil && path.IsAbs(target) {
			at = s.root
			target, err = s.belowRoot(target)
		}
		if err != nil {
			return "", nil, err
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, info, nil
}

// belowRoot makes an absolute path relative to the root.
func (s *session) belowRoot(absolute string) (string, error) {
	for _, root := range []string{s.root, s.given} {
		if rest, inside := strings.CutPrefix(absolute+"/", strings.TrimSuffix(root, "/")+"/"); inside {
			return strings.TrimSuffix(rest, "/"), nil
		}
	}
	return "", errOutside
}

// file is like resolve, but accepts only a regular file.
func (s *session) file(name string) (string, fs.FileInfo, error) {
	at, info, err := s.resolve(name)
	if err == nil && !info.Mode().IsRegular() {
		err = fs.ErrNotExist
	}
	return at, info, err
}
