package journal

import (
	"context"
	"io"
	"slices"

	"github.com/berthdata/berth/internal/vfs"
)

// A metadataHistory is the recent versions of the table metadata under one name.
//
// Apply stores a new version as Pending before it renames the file, and moves it to Accepted
// afterwards. A pending version counts only while its file is at its path. So the one rename
// publishes the file and its metadata together.
type metadataHistory struct {
	Pending  *metadataVersion  `json:"pending,omitempty"`
	Accepted []metadataVersion `json:"accepted"` // newest first

	// Ended says that an item has since taken the newest version's file away from its path.
	Ended bool `json:"ended,omitempty"`

	// Damaged says that the stored history failed its checks. It stays set until a version is accepted.
	Damaged bool `json:"damaged,omitempty"`
}

// A metadataVersion is metadata together with the file that it describes.
type metadataVersion struct {
	Metadata
	Path     storedPath `json:"path"`
	File     fileState  `json:"file"`
	Replaced *fileState `json:"replaced,omitempty"` // the file that was at Path before

	// Removed says that the metadata comes with the removal of File, and so does not describe it. Path is then a slot.
	Removed bool `json:"removed,omitempty"`
}

// maxMetadataVersions is how many versions a history keeps. The older ones serve readers that
// opened a file before it was replaced.
const maxMetadataVersions = 8

func (h *metadataHistory) setPending(v metadataVersion) { h.Pending = &v }

// isPendingFor reports whether the pending version describes the file that info does.
func (h *metadataHistory) isPendingFor(info vfs.Info) bool {
	return h.Pending != nil && !h.Pending.Removed && h.Pending.File.isSameFile(info)
}

// accept makes v the newest version, and clears Pending, Ended and Damaged.
func (h *metadataHistory) accept(v metadataVersion) {
	// Storing the ctime lets readers skip the hashing. A write in the same tick of the clock
	// would not change the ctime, so the ctime is not stored for small files, which are cheap to hash.
	published := v.File.verified
	if v.File.isSameFile(published) && published.Size > smallFileBytes {
		v.File.Changed = published.Changed
	}
	older := slices.DeleteFunc(h.Accepted, func(old metadataVersion) bool {
		return old.File.Inode == v.File.Inode && old.File.Sum == v.File.Sum && !v.Removed
	})
	older = older[:min(len(older), maxMetadataVersions-1)]
	*h = metadataHistory{Accepted: append([]metadataVersion{v}, older...)}
}

// findByContent returns the metadata that was published with the content of a file, or nil.
func (h *metadataHistory) findByContent(ctx context.Context, info vfs.Info, content io.ReaderAt) (_ []byte, err error) {
	// The same content may have been published twice with different metadata. So the versions
	// of this very file are tried first.
	candidates := slices.Clone(h.Accepted) // Insert would otherwise reorder the history itself.
	if i := slices.IndexFunc(candidates, func(v metadataVersion) bool { return v.File.isSameFile(info) }); i > 0 {
		candidates = slices.Insert(candidates, 0, candidates[i])
	}
	if h.isPendingFor(info) {
		candidates = slices.Insert(candidates, 0, *h.Pending)
	}
	var sum string // computed at most once, and only if a size matches
	for _, v := range candidates {
		if v.Removed {
			continue
		}
		if v.File.isProvablyUnchanged(info) {
			return v.Data, nil
		}
		if v.File.Size == info.Size && sum == "" {
			if sum, err = hashSHA256.sum(ctx, content, info.Size); err != nil {
				return nil, err
			}
		}
		if sum == v.File.Sum {
			return v.Data, nil
		}
	}
	return nil, nil
}
