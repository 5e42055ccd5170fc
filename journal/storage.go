package journal

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// A name is a path as the disk has it. JSON cannot carry one that is not UTF-8,
// so that is written as a slash, which starts no path, and its bytes in base64.
type name string

func (n name) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(n)) {
		return []byte(n), nil
	}
	return base64.StdEncoding.AppendEncode([]byte{'/'}, []byte(n)), nil
}

func (n *name) UnmarshalText(text []byte) (err error) {
	if encoded, ok := bytes.CutPrefix(text, []byte{'/'}); ok {
		text, err = base64.StdEncoding.AppendDecode(nil, encoded)
	}
	*n = name(text)
	return err
}

func temporary(name string) string { return name + ".tmp" }

// write durably replaces one of the journal's files. The content is synced
// before it gets its name, so whoever can read it needs only to sync the folder.
// After an error the file is the old one or the new.
func (j *Journal) write(name string, data []byte) error {
	w, err := j.fs.Create(temporary(name))
	if errors.Is(err, fs.ErrExist) { // An earlier writer died.
		if err = j.fs.Remove(temporary(name)); err == nil {
			w, err = j.fs.Create(temporary(name))
		}
	}
	if err != nil {
		return err
	}
	if _, err = w.Write(data); err == nil {
		err = w.Sync()
	}
	if err = cmp.Or(err, w.Close()); err == nil {
		err = j.fs.Rename(temporary(name), name, vfs.Replace)
	}
	if err != nil {
		_ = j.fs.Remove(temporary(name))
		return err
	}
	return j.fs.SyncDir(path.Dir(name))
}

func (j *Journal) read(name string) ([]byte, error) {
	r, err := j.fs.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	info, err := r.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size)
	_, err = io.ReadFull(io.NewSectionReader(r, 0, info.Size), data)
	return data, err
}

func damaged(name string, cause error) error {
	return &connector.ParseError{File: name, Reason: "the journal is damaged: " + cause.Error()}
}

// readRecord reads the record of a plan from a file, or returns nil if there is
// no such file. It returns known, which may be nil, if the file still says that.
func (j *Journal) readRecord(name, id string, known *record) (*record, error) {
	data, err := j.read(name)
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	r := known
	if r == nil || !bytes.Equal(data, r.raw) {
		r = &record{raw: data}
		if err := r.decode(data); err != nil {
			return nil, damaged(name, err)
		}
	}
	if r.ID != id || slices.ContainsFunc(r.Items, func(it *item) bool { return it == nil || it.File == nil }) {
		return nil, damaged(name, errors.New("this is not the record of that plan"))
	}
	r.open = name == openFile(id)
	for i, it := range r.Items {
		if it.slot = slotName(id, i); it.Table != nil && !it.Table.locate(it.slot) {
			return nil, damaged(name, errors.New("a table's file is malformed"))
		}
	}
	return r, nil
}

// load returns the current record of a plan, or fails with ErrNotFound.
func (j *Journal) load(id string, known *record) (*record, error) {
	if plans.IsID(id) {
		for _, name := range []string{openFile(id), markerFile(id)} { // the order in which a record moves
			if r, err := j.readRecord(name, id, known); r != nil || err != nil {
				return r, err
			}
		}
	}
	return nil, connector.Errorf(connector.ErrNotFound, "there is no plan %q: it was discarded, has expired or belongs to another root", id)
}

// openRecords returns those of the unsettled plans, oldest first.
func (j *Journal) openRecords() (records []*record, _ error) {
	entries, err := plans.List(j.fs, openDir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		r, err := j.readRecord(openFile(e.Name), e.Name, nil)
		if err != nil {
			return nil, err
		}
		if r != nil {
			records = append(records, r)
		}
	}
	return records, nil
}

// save durably records the state of every item.
func (j *Journal) save(r *record) error {
	now := j.now()
	for _, it := range r.Items {
		if it.State != "" && it.Time.IsZero() {
			it.Time = now
		}
	}
	r.open = true
	data, err := r.encode()
	if err != nil {
		return err
	}
	return j.write(openFile(r.ID), data)
}
