package filescan

import (
	"context"
	"path"
	"strings"
	"sync"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/globs"
)

func (s *remoteStorage) ManagedFileCheck(ctx context.Context, base string) func(path string) error {
	checker := s.managedFileChecker(ctx, strings.TrimPrefix(base, s.rootURL))
	return func(fullPath string) error { return checker.Check(strings.TrimPrefix(fullPath, s.rootURL)) }
}

// managedFileChecker returns a checker for keys that begin with base.
//
// Finding out whether a folder is a table takes a request. That is affordable for the few folders
// above base, but there may be thousands below it. For the folders below, one listing of base shows
// which of them have a metadata folder at all.
func (s *remoteStorage) managedFileChecker(ctx context.Context, base string) *ManagedFileChecker {
	foldersWithFiles := sync.OnceValues(func() (map[string]bool, error) {
		folders := map[string]bool{}
		for file, err := range s.list(ctx, globs.Escape(base)+"**") {
			if err != nil {
				return nil, err
			}
			folders[path.Dir(file.entry.Path)] = true
		}
		return folders, nil
	})
	mayHaveSubfolder := func(dir, name string) (bool, error) {
		// dir is above some file in base. So it is either above base too, or below base and in the listing.
		isListed := dir != "." && len(dir) >= len(base)
		if !isListed {
			return true, nil
		}
		folders, err := foldersWithFiles()
		return folders[path.Join(dir, name)], err
	}
	return &ManagedFileChecker{
		HasDeltaLog: func(dir string) (bool, error) {
			if possible, err := mayHaveSubfolder(dir, DeltaLogDir); !possible {
				return false, err
			}
			return s.anyFileMatches(ctx, globs.Escape(path.Join(dir, DeltaLogDir))+"/*")
		},
		HoldsTable: func(format formats.Definition, dir string) (bool, error) {
			if possible, err := mayHaveSubfolder(dir, format.TableFormat.Signature().MetadataDir); !possible {
				return false, err
			}
			return s.holdsTable(ctx, format, dir)
		},
	}
}
