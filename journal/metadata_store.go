package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
)

// A metadataStore keeps table metadata, in one file for each name. Every write is durable when
// it returns. Writers must hold the locks of their items, which cover these files.
//
// A file is a [metadataHistory] as one JSON object. Its last member is the CRC-32 of all the
// bytes before that member:
//
//	{"accepted":[…],"checksum":"1c291ca3"}
//
// Earlier releases wrote no checksum, and their files are read without one.
type metadataStore struct {
	disk        disk
	nameForPath func(path string) string // may be nil

	projected []*projectedMetadata // of the projections that the store belongs to, uppermost first
}

func metadataFile(name string) string {
	const hashBytes = 16 // 128 bits are enough to keep names apart
	sum := sha256.Sum256([]byte(name))
	return metadataDir + "/" + hex.EncodeToString(sum[:hashBytes])
}

func checksumSuffix(body []byte) []byte {
	return fmt.Appendf(nil, `,"checksum":"%08x"}`, crc32.ChecksumIEEE(body))
}

func (m metadataStore) write(name string, history metadataHistory) error {
	data, err := json.Marshal(&history)
	if err != nil {
		return err
	}
	body := bytes.TrimSuffix(data, []byte("}"))
	return m.disk.writeFile(metadataFile(name), append(body, checksumSuffix(body)...))
}

// read returns an empty history if the file is missing. If the file is malformed or fails its
// checksum, the history is empty and marked as Damaged, so that a writer can replace it.
func (m metadataStore) read(name string) (metadataHistory, error) {
	data, err := m.disk.readFile(metadataFile(name))
	if err != nil {
		return metadataHistory{}, ignore(err, fs.ErrNotExist)
	}
	var stored struct {
		metadataHistory
		Checksum *string `json:"checksum"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return metadataHistory{Damaged: true}, nil
	}
	if stored.Checksum != nil && !hasValidChecksum(data) {
		return metadataHistory{Damaged: true}, nil
	}
	return stored.metadataHistory, nil
}

func hasValidChecksum(data []byte) bool {
	bodyLen := max(len(data)-len(checksumSuffix(nil)), 0)
	return bytes.Equal(data[bodyLen:], checksumSuffix(data[:bodyLen]))
}

// writePending stores the metadata of items that are about to be published.
func (m metadataStore) writePending(items []*item) error {
	// A file that stays is at its path already, so its pending metadata would count at once.
	items = filter(items, func(it *item) bool { return !it.CheckOnly })
	return m.update(items, (*metadataHistory).setPending)
}

// acceptPending makes the metadata of published items permanent.
func (m metadataStore) acceptPending(items []*item) error {
	return m.update(items, (*metadataHistory).accept)
}

// update applies change to the history of each piece of metadata that items carry.
func (m metadataStore) update(items []*item, change func(*metadataHistory, metadataVersion)) error {
	for _, it := range items {
		for _, metadata := range it.Metadata {
			history, err := m.read(metadata.Name)
			if err != nil {
				return err
			}
			version := metadataVersion{Metadata: metadata, Path: storedPath(it.renameTarget()), File: *it.File, Replaced: it.Replaces, Removed: it.isRemoval()}
			version.File.Changed = 0 // The rename changes the ctime.
			change(&history, version)
			if err := m.write(metadata.Name, history); err != nil {
				return err
			}
		}
	}
	return nil
}

// endObsolete ends the metadata of each path whose file the published items have removed, moved
// away, or replaced without new metadata. A file that later appears at such a path is then not
// mistaken for an edited version of the old one.
func (m metadataStore) endObsolete(items []*item) error {
	if m.nameForPath == nil {
		return nil
	}
	mayExist := func(string) (bool, error) { return true, nil }
	if isLarge(len(items)) { // One listing is cheaper than trying to open a file for each path.
		mayExist = m.existenceTest()
	}
	for _, it := range items {
		if it.CheckOnly || it.Table != nil {
			continue
		}
		for _, path := range it.filePaths() {
			name := m.nameForPath(path)
			exists, err := mayExist(name)
			if exists && !hasMetadata(it.Metadata, name) {
				err = m.end(name)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (m metadataStore) end(name string) error {
	history, err := m.read(name)
	if err != nil {
		return err
	}
	isCurrent := len(history.Accepted) > 0 && !history.Ended
	if !isCurrent && !history.Damaged {
		return nil
	}
	return m.write(name, metadataHistory{Accepted: history.Accepted, Ended: true})
}

// listedDir has an empty file for each listed name, named by its bytes in hexadecimal. The files
// in metadataDir are named by hashes, so finding names there would mean reading all of them.
const listedDir = metadataDir + "/listed"

func (m metadataStore) addListedName(name string) error {
	if err := ignore(m.disk.Mkdir(listedDir), fs.ErrExist); err != nil {
		return err
	}
	w, err := m.disk.Create(listedDir + "/" + hex.EncodeToString([]byte(name)))
	if err == nil {
		err = w.Close()
	}
	if err := ignore(err, fs.ErrExist); err != nil {
		return err
	}
	return m.disk.syncDirs(metadataDir, listedDir)
}

func (m metadataStore) listedNames() (names []string, _ error) {
	entries, err := m.disk.ReadDir(listedDir)
	for _, e := range entries {
		if name, err := hex.DecodeString(e.Name); err == nil {
			names = append(names, string(name))
		}
	}
	return names, ignore(err, fs.ErrNotExist)
}
