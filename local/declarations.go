package local

import (
	"context"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// declarations are all the table entries that describe the files which an AlterTable changes.
type declarations struct {
	// createdName is the name of the altered table if an effect created it. Its declaration follows the change.
	createdName string

	// fixed are the entries that the effect cannot change, by name: the table's own if it is
	// configured, and any other that has the same path.
	fixed map[string]Table
}

// declarationsOf returns the declarations of the table that has a name.
func (c *catalog) declarationsOf(ctx context.Context, name string, table Table) (d declarations, err error) {
	if d.fixed, err = c.all(ctx); err != nil {
		return d, err
	}
	if _, configured := c.findConfigured(name); !configured {
		d.createdName = name
		delete(d.fixed, name)
	}
	resolve := func(path string) string {
		clean, err := disk.Clean(path)
		if err != nil {
			return path
		}
		if resolved, err := c.root.fs.Resolve(clean); err == nil {
			return resolved
		}
		return clean
	}
	path := resolve(table.Path)
	maps.DeleteFunc(d.fixed, func(_ string, other Table) bool {
		return other.spec().HasTimeTravel() || resolve(other.Path) != path // An old snapshot keeps its columns.
	})
	return d, nil
}

// checkColumns refuses an alteration after which a fixed entry would no longer describe its table.
func (d declarations) checkColumns(a *plans.Alteration) error {
	for _, name := range slices.Sorted(maps.Keys(d.fixed)) {
		table := d.fixed[name]
		if err := checkNamesStay(a, name, "key", table.Key); err != nil {
			return err
		}
		if err := checkNamesStay(a, name, "columns", table.Columns.Names()); err != nil {
			return err
		}
		for _, c := range a.Columns {
			if err := checkDeclaredType(c, name, table.Columns); err != nil {
				return err
			}
			if err := checkColumnOption(c, name, "date_format", table.DateFormat); err != nil {
				return err
			}
			if err := checkColumnOption(c, name, "decimal_mark", table.DecimalMark); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNamesStay refuses to drop or rename one of the columns that a setting of a table's entry names.
func checkNamesStay(a *plans.Alteration, table, setting string, names []string) error {
	for _, name := range names {
		if slices.Contains(a.Dropped.Names(), name) {
			return connector.Errorf(connector.ErrInvalid,
				"the column %q cannot be dropped, since the entry of the table %q names it in %q; remove it there first", name, table, setting)
		}
		if c, ok := a.Successor(name); ok && c.IsRenamed() {
			return connector.Errorf(connector.ErrInvalid,
				"the column %q cannot be renamed, since the entry of the table %q names it in %q; remove it there first, and put it back as %q afterwards",
				name, table, setting, c.Name)
		}
	}
	return nil
}

// checkDeclaredType refuses to give a column another type than the one in which an entry has it read.
func checkDeclaredType(c plans.AlteredColumn, table string, declared connector.Columns) error {
	i := slices.Index(declared.Names(), c.Name)
	if i < 0 || !c.Widened && !c.IsAdded() {
		return nil
	}
	if readAs, _ := connector.NestedTypeOf(column.Declared(declared[i].Type, c.Type.Arrow())); readAs == c.Type {
		return nil
	}
	return connector.Errorf(connector.ErrInvalid,
		`the column %q cannot become %s, since the entry of the table %q declares it as %s in "columns"; declare it as %[2]s there first`, c.Name, c.Type, table, declared[i].Type)
}

// checkColumnOption refuses a rename that would put a column's cells under the value that an entry has
// for another column. Otherwise the option follows the column, because it is stored with each file.
func checkColumnOption(c plans.AlteredColumn, table, setting string, option formats.ByColumn) error {
	if overriding := option.For(c.Name); c.IsRenamed() && overriding != "" && overriding != option.For(c.Was.Name) {
		return connector.Errorf(connector.ErrInvalid, "the column %q cannot be renamed to %q, since the entry of the table %q has another %s for that name; "+
			"give both names the same one there first", c.Was.Name, c.Name, table, setting)
	}
	return nil
}

// checkStoredTypesApply refuses to alter text files that an entry reads without their stored types.
func (d declarations) checkStoredTypesApply() error {
	for _, name := range slices.Sorted(maps.Keys(d.fixed)) {
		if d.fixed[name].IgnoreStoredTypes {
			return connector.Errorf(connector.ErrInvalid, "the entry of the table %q sets ignore_stored_types, so it would not see the new columns as they are "+
				"meant; remove that setting first, after storing the table again if its file no longer fits its stored types", name)
		}
	}
	return nil
}

// checkPartitions refuses to drop or rename a column by which a fixed entry partitions its table.
func (d declarations) checkPartitions(a *plans.Alteration, alterer formats.Alterer) error {
	for _, name := range slices.Sorted(maps.Keys(d.fixed)) {
		for _, term := range d.fixed[name].Partition {
			_, source, _ := alterer.SplitPartitionTerm(term)
			if err := checkNamesStay(a, name, "partition", []string{source}); err != nil {
				return err
			}
		}
	}
	return nil
}

// metadataAfter returns the new declaration of a created table, to be published with its files. It
// returns none if the table is configured, or its declaration stays the same.
// alterer is nil unless the table has a table format.
func (d declarations) metadataAfter(table Table, a *plans.Alteration, alterer formats.Alterer) ([]journal.Metadata, error) {
	altered := table
	altered.Key, altered.Partition = a.Key, nil
	for _, term := range table.Partition {
		if alterer == nil {
			break
		}
		before, source, after := alterer.SplitPartitionTerm(term)
		if c, kept := a.Successor(source); kept {
			altered.Partition = append(altered.Partition, before+c.Name+after)
		}
	}
	if d.createdName == "" || slices.Equal(altered.Key, table.Key) && slices.Equal(altered.Partition, table.Partition) {
		return nil, nil
	}
	declaration, err := declarationOf(d.createdName, altered)
	return []journal.Metadata{declaration}, err
}
