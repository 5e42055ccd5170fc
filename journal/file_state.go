package journal

import (
	"io/fs"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// A fileState is the identity and content that a file had when it was observed. It leaves out
// the device number, which can change when the machine restarts.
type fileState struct {
	Inode    uint64      `json:"inode"`
	Born     int64       `json:"born,omitempty"` // the creation time, or 0 if the file system has none
	Size     int64       `json:"size"`
	Modified int64       `json:"modified"`
	Mode     fs.FileMode `json:"mode"`
	Sum      string      `json:"sum"`

	// Changed is the file's ctime. It is set only if any later write is sure to give the file
	// another ctime. As long as the ctime stays the same, the file need not be hashed again.
	Changed int64 `json:"changed,omitempty"`

	// verified describes the file as it was when this process last confirmed Sum.
	verified vfs.Info
}

// smallFileBytes is the size up to which hashing a file costs about as little as avoiding it.
const smallFileBytes = 256 << 10

func newFileState(info vfs.Info, sum string) *fileState {
	return &fileState{Inode: info.Inode, Born: info.Born, Size: info.Size, Modified: info.Modified, Mode: info.Mode, Sum: sum}
}

// forPlan describes f as a plan shows it. It returns nil if f is nil.
func (f *fileState) forPlan() *effects.File {
	if f == nil {
		return nil
	}
	planFile := &effects.File{Size: f.Size, Modified: time.Unix(0, f.Modified).UTC()}
	if isSHA256(f.Sum) {
		planFile.Checksum = f.Sum
	}
	return planFile
}

// isSameFile reports whether info describes the same file as f, whatever its content is now.
// Inode numbers are reused, so the birth time must agree too. On a file system without birth
// times, the modification time must agree instead.
func (f *fileState) isSameFile(info vfs.Info) bool {
	if !info.Mode.IsRegular() || info.Inode != f.Inode || info.Born != f.Born {
		return false
	}
	return f.Born != 0 || info.Modified == f.Modified
}

// looksUnchanged reports whether info describes the same file, with the same size and
// modification time. A writer can restore both, so this does not prove the content.
func (f *fileState) looksUnchanged(info vfs.Info) bool {
	return f.isSameFile(info) && info.Size == f.Size && info.Modified == f.Modified
}

// hasSameStat reports whether a later observation of the file shows no sign of a write.
func (f *fileState) hasSameStat(later *fileState) bool {
	return f.Inode == later.Inode && f.Size == later.Size && f.Modified == later.Modified && f.Changed == later.Changed
}

// isProvablyUnchanged reports whether info proves, without hashing, that the file has f's content.
func (f *fileState) isProvablyUnchanged(info vfs.Info) bool {
	return f.looksUnchanged(info) && f.Changed != 0 && info.Changed == f.Changed
}

// forgetVerification keeps an earlier check of the content from standing in for the next one.
func (f *fileState) forgetVerification() { f.verified = vfs.Info{} }
