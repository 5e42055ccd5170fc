package iceberg

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// This file decides which files a purge removes. It starts from a listing of the
// table's folder, because orphan files are in no manifest.

// filesOfHistory returns the paths in the table's folder that only the expiring snapshots
// need. A file outside the folder may be someone else's and is never removed, so the purge
// is refused if such a file holds a matching row.
func (p *purger) filesOfHistory() (_ map[string]bool, err error) {
	inside, seen := map[string]bool{}, map[string]bool{}
	var outside []*entry
	reach := func(e *entry) {
		key := p.fileKey(e.location)
		if _, isInside := p.pathInFolder(e.location); isInside && !p.needed[key] {
			inside[key] = true
		} else if !p.needed[key] && !seen[key] {
			outside = append(outside, e)
		}
		seen[key] = true
	}
	var manifests []*manifest
	err = parallel.InOrder(p.ctx, p.meta.snapshots, p.manifests, func(s *snapshot, list []*manifest) error {
		if s.ManifestList != "" {
			reach(&entry{location: s.ManifestList})
		}
		for _, m := range list {
			if !seen[p.fileKey(m.location)] {
				manifests = append(manifests, m)
			}
			reach(&entry{location: m.location})
		}
		return nil
	}, nil)
	if err != nil {
		return nil, err
	}
	err = p.eachManifest(manifests, func(_ *manifest, entries []*entry) {
		for _, e := range entries {
			reach(e)
		}
	})
	for _, key := range statisticsKeys {
		var files []statisticsFile
		get(p.next, key, &files, &err)
		for _, f := range files {
			reach(&entry{location: f.Location})
		}
	}
	if err != nil {
		return nil, err
	}
	for _, e := range outside {
		if err := p.checkOutsideFile(e); err != nil {
			return nil, err
		}
	}
	return inside, nil
}

// checkOutsideFile takes an entry with only a location for a file that has no rows.
func (p *purger) checkOutsideFile(e *entry) error {
	key := p.fileKey(e.location)
	if e.format == "" {
		p.skip(key, "it is metadata of the history, but lies outside the table's folder and is not removed")
		return nil
	}
	holds, err := p.fileHolds(e)
	switch {
	case errors.Is(err, connector.ErrChanged): // It is already gone.
		return nil
	case holds:
		return connector.Errorf(connector.ErrUnsupported,
			"%s holds the rows, and a purge removes no file outside the table's folder %s; delete the rows without purging, remove that file, and purge",
			key, p.folder.Path)
	case err == nil:
		facts, err := p.inspect(e)
		if facts.hasLeftovers {
			p.skip(key, "it lies outside the table's folder; its dropped columns and unused dictionary entries were not searched")
		}
		return err
	}
	return err
}

// retireUnneeded retires the given files, and the orphans that may hold a matching
// row. It reports the other files of the folder as not searched.
func (p *purger) retireUnneeded(retired map[string]bool) error {
	listed := map[string]bool{}
	var nestedTables []string
	for file, err := range p.folder.Store.List(p.ctx, path.Join(p.folder.Path, "**")) {
		if err != nil {
			return err
		}
		listed[file.Path] = true
		dir := path.Dir(file.Path)
		if path.Base(dir) == "metadata" && dir != p.metadataPath("") && metadataName().MatchString(path.Base(file.Path)) {
			nestedTables = append(nestedTables, path.Dir(dir)+"/")
		}
	}
	// The commit itself replaces or retires these.
	delete(listed, p.metadataPath(hintName))
	delete(listed, p.metadataPath("."+hintName+".crc"))
	for _, old := range p.siblings {
		delete(listed, p.metadataPath(old.name))
	}
	orphansAreKnown := p.listsAllNeeded(listed)
	var checksums []string
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		switch {
		case p.needed[name] || retired[name]:
		case name == p.metadataPath(p.meta.properties[checkpointProperty]):
			p.skip(name, "it is the table's checkpoint")
		case slices.ContainsFunc(nestedTables, func(table string) bool { return strings.HasPrefix(name, table) }):
			p.skip(name, "it belongs to another table")
		case !p.isOrphan(name):
			p.skip(name, "it is not a file of the table")
		case !orphansAreKnown:
			p.skip(name, "no manifest names it, but it may be another name of a file that the table needs")
		case path.Ext(name) == ".crc":
			checksums = append(checksums, name)
		case !p.isCleanOrphan(name):
			retired[name] = true
		}
	}
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	for _, name := range checksums { // Hadoop keeps .NAME.crc beside the file NAME.
		owner := path.Join(path.Dir(name), strings.TrimSuffix(strings.TrimPrefix(path.Base(name), "."), ".crc"))
		if retired[owner] || !listed[owner] {
			retired[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(retired)) {
		if err := p.Stage.Retire(name); err != nil {
			return err
		}
	}
	return nil
}

// listsAllNeeded tells whether a listing has each needed file under the name that the
// metadata gives it. Links and file systems that fold names can make the two differ.
func (p *purger) listsAllNeeded(listed map[string]bool) bool {
	for name := range p.needed {
		isStaged := strings.HasPrefix(path.Base(name), p.tag)
		if strings.HasPrefix(name, p.folder.Path+"/") && !listed[name] && !isStaged {
			return false
		}
	}
	return true
}

// orphanExtensions are those of the files that Iceberg's writers leave behind.
var orphanExtensions = []string{".parquet", ".avro", ".orc", ".puffin", ".stats", ".checkpoint", ".crc", ".tmp"}

// isOrphan tells whether a file that no snapshot names was left by a writer of the table.
func (p *purger) isOrphan(name string) bool {
	inMetadata := strings.HasPrefix(name, p.metadataPath("")+"/")
	inData := strings.HasPrefix(name, path.Join(p.folder.Path, "data")+"/")
	return inMetadata && strings.Contains(path.Base(name), ".metadata.json") ||
		(inMetadata || inData) && slices.Contains(orphanExtensions, strings.ToLower(path.Ext(name)))
}

// isCleanOrphan tells whether an orphan is a data file that provably has no matching row.
// Such a file stays, since another writer may be about to commit it.
func (p *purger) isCleanOrphan(name string) bool {
	if !strings.EqualFold(path.Ext(name), ".parquet") {
		return false
	}
	e := &entry{location: p.locationOf(strings.TrimPrefix(name, p.folder.Path+"/")), format: "PARQUET", spec: new(spec)}
	facts, err := p.inspect(e)
	if err != nil || facts.hasLeftovers || facts.rows == 0 {
		return false
	}
	if slices.ContainsFunc(p.request.Fields, func(i int) bool { return !facts.columns[p.schema.Fields[i].ID] }) {
		return false
	}
	e.rows = facts.rows
	holds, err := p.fileHolds(e)
	return !holds && err == nil
}
