package filescan

import (
	"context"
	"path"
	"strings"
	"sync"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/globs"
)

func (m *remote) refuseManaged(ctx context.Context, p remotePin) error {
	guard := m.guard(ctx, p.base)
	for _, f := range p.files {
		if err := guard.Check(f.entry.Path); err != nil {
			return err
		}
	}
	return nil
}

func (m *remote) Guard(ctx context.Context, base string) func(path string) error {
	guard := m.guard(ctx, strings.TrimPrefix(base, m.root))
	return func(path string) error { return guard.Check(strings.TrimPrefix(path, m.root)) }
}

// guard asks after each folder above the glob. Those within it may be
// thousands, so one listing tells which are worth asking after.
func (m *remote) guard(ctx context.Context, base string) *Guard {
	within := sync.OnceValues(func() (map[string]bool, error) {
		folders := map[string]bool{}
		for f, err := range m.list(ctx, globs.Escape(base)+"**") {
			if err != nil {
				return nil, err
			}
			folders[path.Dir(f.entry.Path)] = true
		}
		return folders, nil
	})
	asking := func(child string, ask func(dir string) (bool, error)) func(string) (bool, error) {
		return func(dir string) (bool, error) {
			if dir != "." && len(dir) >= len(base) {
				if folders, err := within(); !folders[path.Join(dir, child)] {
					return false, err
				}
			}
			return ask(dir)
		}
	}
	return &Guard{
		HoldsDelta: asking(DeltaLog, func(dir string) (bool, error) { return m.exists(ctx, globs.Escape(path.Join(dir, DeltaLog))+"/*") }),
		Holds: func(format formats.Definition, dir string) (bool, error) {
			detect := func(dir string) (bool, error) { return m.detect(ctx, format, dir) }
			return asking(format.TableFormat.Signature().MetadataDir, detect)(dir)
		},
	}
}
