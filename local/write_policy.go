package local

import (
	"context"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local/internal/disk"
)

// A writePolicy says which paths effects may change, and which kinds of effect each source takes.
type writePolicy struct {
	root     *rootDir
	writable []string // [Config.Writable]: nil allows every path, and an empty list allows none
}

// check fails unless effects may change path, whose links must have been followed.
func (p writePolicy) check(path string) error {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) }
	if p.writable == nil || slices.ContainsFunc(p.writable, matches) {
		return nil
	}
	return connector.Errorf(connector.ErrOutsideRoot, `%q matches none of the connection's "writable" globs, %q`, path, p.writable)
}

func (p writePolicy) isReadOnly() bool { return p.writable != nil && len(p.writable) == 0 }

// fileEffects returns the kinds of effect that at least some files may take.
func (p writePolicy) fileEffects() []string {
	if p.isReadOnly() {
		return nil
	}
	return kindsOf(effects.WriteFile{}, effects.DeleteFile{}, effects.Move{})
}

// tableEffects returns the kinds of effect that a table takes. They include UpdateRows and DeleteRows
// even if the table has no key, since its rows can still be selected by a filter.
func (p writePolicy) tableEffects(table Table) []string {
	path, err := disk.Clean(table.Path)
	if err == nil && p.writable != nil {
		path, err = p.root.fs.Resolve(path)
	}
	if err != nil || p.isReadOnly() {
		return nil
	}
	format, _ := table.spec().FileFormat()
	kinds := kindsOf(effects.StoreRows{}, effects.CreateTable{})
	// The members of a folder are not checked here. Preview checks each one that it changes.
	if kind, _ := p.root.kindOf(context.Background(), table); kind != folderKind { // A fault is reported when the table is used.
		if format.Name == "" || p.check(path) != nil {
			return nil
		}
		if format.Codec != nil && !format.Editable {
			return append(kinds, definitionEffects(format)...) // Its rows can only be replaced as a whole.
		}
	}
	if table.spec().HasTimeTravel() {
		return nil
	}
	kinds = append(kinds, kindsOf(effects.AppendRows{}, effects.DeleteRows{}, effects.UpdateRows{})...)
	if len(table.Key) > 0 {
		kinds = append(kinds, effects.UpsertRows{}.Kind())
	}
	kinds = append(kinds, definitionEffects(format)...)
	if format.TableFormat == nil {
		return kinds
	}
	writableFormat, err := asWritableFormat(format)
	if err != nil {
		return nil
	}
	empty := writableFormat.New(formats.Directory{}) // It has the same abilities as every table of its format.
	if _, ok := empty.(formats.Merger); ok {
		kinds = append(kinds, effects.ReplaceRows{}.Kind())
	}
	if _, ok := empty.(formats.Maintainer); ok {
		kinds = append(kinds, kindsOf(effects.CompactTable{}, effects.ExpireSnapshots{}, effects.MaintainTable{})...)
	}
	return kinds
}

func kindsOf(all ...effects.Effect) (kinds []string) {
	for _, effect := range all {
		kinds = append(kinds, effect.Kind())
	}
	return kinds
}

// localPath removes local:// from a path that an effect is to change, and refuses any other URL.
func localPath(path string) (string, error) {
	path = strings.TrimPrefix(path, connector.LocalScheme)
	if connector.IsURL(path) {
		return "", disk.ErrURL
	}
	return path, nil
}
