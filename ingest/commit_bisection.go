package ingest

import (
	"errors"
	"slices"
)

// A bisection finds the files that cause a [refusal]. For each file that it finds among n files,
// it makes at most 2·log₂(n) attempts.
type bisection struct {
	attempt   func(files []*file) error // returns a [refusal] if the destination refuses the files
	kind      attemptKind
	unlimited bool // the search goes on even after it has found maxRefusedFiles

	accepted []*file
	refused  []fileError
	untried  []*file
}

// An attemptKind says how an attempt sees the rows of the files that were accepted before it.
type attemptKind int

const (
	committing   attemptKind = iota // those rows are in the table, because each attempt commits
	withAccepted                    // the attempt is given those files too
	eachAlone                       // the attempt does not see them, and so reads far less than withAccepted
)

// errFilesConflict ends a search of the kind eachAlone, which cannot tell which file is at fault.
var errFilesConflict = errors.New("some files are accepted alone, and refused together")

// split finds the files at fault in a group that was refused as a whole. refused is the error of that refusal.
func (b *bisection) split(files []*file, refused error) error {
	if len(files) == 1 {
		b.refused = append(b.refused, fileError{files[0], refused})
		return nil
	}
	refusedBefore := len(b.refused)
	for _, half := range [][]*file{files[:len(files)/2], files[len(files)/2:]} {
		if len(b.refused) >= maxRefusedFiles && !b.unlimited {
			b.untried = append(b.untried, half...)
			continue
		}
		err := b.try(half, b.kind == withAccepted)
		if isRefusal(err) {
			err = b.split(half, err)
		}
		if err != nil {
			return err
		}
	}
	if b.kind == eachAlone && len(b.refused) == refusedBefore {
		return errFilesConflict
	}
	return nil
}

// try makes one attempt, and records the files if they are accepted. With addAccepted, the attempt is also
// given the files that were accepted before.
func (b *bisection) try(files []*file, addAccepted bool) error {
	batch := files
	if addAccepted {
		batch = slices.Concat(b.accepted, files)
	}
	err := b.attempt(batch)
	if err == nil {
		b.accepted = append(b.accepted, files...)
	}
	return err
}

// maxRetriedFiles bounds retryRefused, whose work grows with the square of the number of refused files.
const maxRetriedFiles = 8

// retryRefused gives a second chance to files that may have been refused only because the
// search took them apart, as when a row moves from one file to another. It tries the refused
// files together, then without each one, and then each alone, and stops at the first success.
func (b *bisection) retryRefused() error {
	if len(b.refused) > maxRetriedFiles {
		return nil
	}
	var refused []*file
	for _, bad := range b.refused {
		refused = append(refused, bad.file)
	}
	var groups [][]*file
	if len(refused) > 0 && len(b.accepted) > 0 { // Otherwise the search began with this group.
		groups = append(groups, refused)
	}
	if len(refused) > 1 {
		for i := range refused {
			groups = append(groups, slices.Concat(refused[:i], refused[i+1:]))
		}
	}
	if len(refused) > 2 { // Of two files, leaving out one is the same as trying the other alone.
		for i := range refused {
			groups = append(groups, refused[i:i+1])
		}
	}
	for _, group := range groups {
		err := b.try(group, b.kind != committing)
		if err == nil {
			b.refused = slices.DeleteFunc(b.refused, func(bad fileError) bool { return slices.Contains(group, bad.file) })
		}
		if !isRefusal(err) {
			return err
		}
	}
	return nil
}
