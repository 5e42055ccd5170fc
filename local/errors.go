package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local/internal/disk"
)

// wrapError says which action on which table or file has failed. It returns nil for nil.
func wrapError(action, target string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", action, target, err)
}

// classifyRefusal marks as [connector.ErrInvalid] an operation that the file system refused
// although the device works. Reads classify the same errors in the same way.
func classifyRefusal(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENAMETOOLONG) {
		return connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return err
}

// asConflict turns an error of one of the given kinds into [connector.ErrConflict], which tells the
// program to try again. The caller names the kinds that only a concurrent writer can have caused.
func asConflict(err error, kinds ...error) error {
	if isAny(err, kinds...) {
		return connector.Errorf(connector.ErrConflict, "another writer came first: %s", err.Error())
	}
	return err
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// preferChanged replaces an error about the content of the file at path by
// [connector.ErrChanged], if that file is no longer at the versions that the program read. Another
// writer may have left it half written or with other columns, so the program should read it again.
func preferChanged(ctx context.Context, store *disk.Store, err error, path string, versions []string) error {
	if !isAny(err, connector.ErrParse, connector.ErrInvalid, connector.ErrNotFound) {
		return err
	}
	for _, version := range versions {
		if version == "" {
			continue
		}
		object, openErr := store.Open(ctx, path, version)
		if openErr == nil {
			object.Close()
		} else if errors.Is(openErr, connector.ErrChanged) {
			return openErr
		}
	}
	return err
}
