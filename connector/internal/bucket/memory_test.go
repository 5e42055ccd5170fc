package bucket_test

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
)

// A memory is a [bucket.Driver] with no server.
type memory struct {
	mu      sync.Mutex
	objects map[string]object
	writes  int

	// around, if it is set, stands between the next write or delete and its arrival.
	around func(arrive func() error) error
	// reading, if it is set, is called before each read.
	reading func(size int)
}

type object struct {
	remote.Info
	content    []byte
	attributes bucket.Attributes
}

func newMemory() *memory { return &memory{objects: map[string]object{}} }

func (*memory) Close() error { return nil }

func (m *memory) List(_ context.Context, q remote.Query) (page remote.Page, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(m.objects)) {
		if key < q.Token || !strings.HasPrefix(key, q.Prefix) {
			continue
		} else if q.PageSize > 0 && len(page.Files) == int(q.PageSize) {
			return remote.Page{Files: page.Files, Next: key}, nil
		}
		page.Files = append(page.Files, m.objects[key].Info)
	}
	return page, nil
}

func (m *memory) get(key string) object {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.objects[key]
}

func (m *memory) Stat(_ context.Context, key string) (remote.Info, error) {
	if o := m.get(key); o.Version != "" {
		return o.Info, nil
	}
	return remote.Info{}, connector.Errorf(connector.ErrNotFound, "no such object")
}

func (m *memory) Attributes(ctx context.Context, key string) (bucket.Attributes, string, error) {
	info, err := m.Stat(ctx, key)
	return m.get(key).attributes, info.Version, err
}

func (m *memory) Read(_ context.Context, file remote.Info, p []byte, off int64) (int, error) {
	if m.reading != nil {
		m.reading(len(p))
	}
	if o := m.get(file.Key); o.Version == file.Version {
		return copy(p, o.content[off:]), nil
	}
	return 0, remote.ErrReplaced
}

func (m *memory) Put(_ context.Context, w bucket.Write) error {
	content, err := io.ReadAll(io.NewSectionReader(w.Content, 0, w.Content.Size()))
	if err != nil {
		return err
	}
	return m.change(w.Key, w.Replaces, func() {
		m.writes++
		m.objects[w.Key] = object{remote.Info{
			Key: w.Key, Version: strconv.Itoa(m.writes), Size: w.Content.Size(), Modified: time.Now().Round(0), Writer: w.Writer,
		}, content, w.Attributes}
	})
}

func (m *memory) Delete(_ context.Context, file remote.Info) error {
	return m.change(file.Key, file.Version, func() { delete(m.objects, file.Key) })
}

func (m *memory) change(key, version string, change func()) error {
	arrive := func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.objects[key].Version != version {
			return remote.ErrReplaced
		}
		change()
		return nil
	}
	if around := m.around; around != nil {
		m.around = nil
		return around(arrive)
	}
	return arrive()
}
