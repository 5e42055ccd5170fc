package iceberg

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/iceberg/internal/avro"
)

// A fetcher gets the files of a table for one piece of work, and counts their bytes.
type fetcher struct {
	*Table
	ctx   context.Context
	bytes atomic.Int64
	avro  avro.Reader

	notesMu   sync.Mutex
	workNotes []string
}

// note records something that the work decided for itself. It is safe for concurrent use.
func (f *fetcher) note(text string) {
	f.notesMu.Lock()
	defer f.notesMu.Unlock()
	if !slices.Contains(f.workNotes, text) {
		f.workNotes = append(f.workNotes, text)
	}
}

// noted returns the notes so far.
func (f *fetcher) noted() []string {
	f.notesMu.Lock()
	defer f.notesMu.Unlock()
	return slices.Clone(f.workNotes)
}

func (t *Table) fetcher(ctx context.Context) *fetcher {
	f := &fetcher{Table: t, ctx: ctx}
	f.avro.Limit = int(t.metadataLimit())
	return f
}

// A countedObject adds what is read of it to a fetcher's count.
type countedObject struct {
	connector.Object
	name  string
	bytes *atomic.Int64
}

func (o *countedObject) ReadAt(p []byte, off int64) (int, error) {
	n, err := o.Object.ReadAt(p, off)
	o.bytes.Add(int64(n))
	return n, err
}

func (o *countedObject) Distant() bool { return formats.IsDistant(o.Object) }

func (f *fetcher) openPath(name string) (*countedObject, error) {
	if f.ctx.Err() != nil {
		return nil, context.Cause(f.ctx)
	}
	object, err := f.folder.Store.Open(f.ctx, name, "")
	return &countedObject{object, name, &f.bytes}, err
}

// open opens a file that the metadata names.
func (f *fetcher) open(location string) (*countedObject, error) {
	var object *countedObject
	name, err := f.resolve(location)
	if err == nil {
		object, err = f.openPath(name)
	} else if name = plainScheme(location); connector.IsURL(name) && f.openURL != nil {
		object = &countedObject{name: name, bytes: &f.bytes}
		object.Object, err = f.openURL(f.ctx, name)
	}
	if errors.Is(err, connector.ErrNotFound) {
		return nil, connector.Errorf(connector.ErrChanged, "%s is missing: its snapshot has expired, or the table was copied in part", name)
	}
	return object, err
}

func (f *fetcher) readAll(name string) ([]byte, error) {
	object, err := f.openPath(name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return f.readRange(object, 0, object.Size())
}

func (f *fetcher) readRange(object *countedObject, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > object.Size()-offset {
		return nil, damaged(object.name, "it is shorter than its manifest says")
	}
	if size > f.metadataLimit() {
		return nil, f.tooLarge(object.name)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(object, offset, size), data)
	return data, err
}

// readAvro shows use each record of a manifest or a manifest list, which must have at least some bytes.
func (f *fetcher) readAvro(location string, least int64, use func(avro.Value)) (name string, properties map[string][]byte, err error) {
	object, err := f.open(location)
	if err != nil {
		return "", nil, err
	}
	defer object.Close()
	if object.Size() < least {
		return "", nil, damaged(object.name, "it has %d bytes, and its manifest list says %d", object.Size(), least)
	}
	data, err := f.readRange(object, 0, object.Size())
	if err != nil {
		return "", nil, err
	}
	if properties, err = f.avro.Read(data, use); errors.Is(err, avro.ErrTooLarge) {
		err = f.tooLarge(object.name)
	} else if err != nil {
		err = damaged(object.name, "%v", err)
	}
	return object.name, properties, err
}

// metadataLimit is the most bytes of a file that is read whole.
func (t *Table) metadataLimit() int64 {
	return min(int64(t.folder.Limits.FooterBytes), t.folder.Limits.Bytes)
}

func (t *Table) tooLarge(name string) error {
	return connector.Errorf(connector.ErrLimit, "%s has more than %d bytes, the lesser of the limits bytes and footer_bytes", name, t.metadataLimit())
}
