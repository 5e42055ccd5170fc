package iceberg

import (
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
)

// A bucketPruner skips the files of buckets that a filter rules out. Hashes have no order, so
// bounds cannot do that. It hashes the values of the filter's = and IN conditions instead.
type bucketPruner struct {
	columns  []field
	declared connector.Columns
	where    connector.Filter // may be nil
}

// A partitionTest reports whether a partition may have a row that passes the filter.
type partitionTest func(partition []ice.Literal) bool

func anyPartition([]ice.Literal) bool { return true }

// prune takes the entries of one manifest, and may overwrite the slice.
func (p bucketPruner) prune(entries []*manifestEntry) []*manifestEntry {
	if len(entries) == 0 || p.where == nil || entries[0].spec.isUnpartitioned() {
		return entries
	}
	mayMatch := p.compile(entries[0].spec, p.where)
	return slices.DeleteFunc(entries, func(e *manifestEntry) bool { return !mayMatch(e.partition) })
}

func (p bucketPruner) compile(spec *partitionSpec, filter connector.Filter) partitionTest {
	compileAll := func(terms []connector.Filter) (tests []partitionTest) {
		for _, term := range terms {
			tests = append(tests, p.compile(spec, term))
		}
		return tests
	}
	switch f := filter.(type) {
	case connector.Conjunction:
		tests := compileAll(f)
		return func(partition []ice.Literal) bool {
			return !slices.ContainsFunc(tests, func(test partitionTest) bool { return !test(partition) })
		}
	case connector.Disjunction:
		tests := compileAll(f)
		return func(partition []ice.Literal) bool {
			return slices.ContainsFunc(tests, func(test partitionTest) bool { return test(partition) })
		}
	case connector.Membership:
		return p.compileIn(spec, f.Column, f.Values...)
	case connector.Comparison:
		if f.Op == connector.OpEq {
			return p.compileIn(spec, f.Column, f.Value)
		}
	}
	return anyPartition
}

// compileIn returns the test for a column that must equal one of the values.
func (p bucketPruner) compileIn(spec *partitionSpec, name string, values ...connector.Literal) partitionTest {
	at := indexOfFieldName(p.columns, name)
	if at < 0 {
		return anyPartition
	}
	column := p.columns[at]
	kind, ok := p.exactLiteralKind(column)
	if !ok {
		return anyPartition
	}
	for i, f := range spec.fieldsFrom(column.ID) {
		if _, isBucket := f.Transform.(ice.BucketTransform); !isBucket {
			continue
		}
		buckets := map[ice.Literal]bool{}
		for _, value := range values {
			arr, err := parseValue(column.Type, value.Text)
			if err != nil || value.Kind != kind {
				return anyPartition
			}
			cell, _ := newPrimitiveCellReader(arr)([]byte{}, 0)
			bucket := f.Transform.Apply(ice.Optional[ice.Literal]{Valid: true, Val: decodeLiteral(column.Type, cell)})
			buckets[bucket.Val] = true
		}
		return func(partition []ice.Literal) bool { return buckets[partition[i]] }
	}
	return anyPartition
}

// exactLiteralKind returns the kind of filter literal whose text stands for exactly one stored
// value of a column. There is none for some types, or if the column is declared with another type.
func (p bucketPruner) exactLiteralKind(column field) (_ connector.Kind, ok bool) {
	own, _ := connector.TypeOf(arrowType(column.Type))
	if slices.ContainsFunc(p.declared, func(c connector.Column) bool { return c.Name == column.Name && c.Type != own }) {
		return own.Kind(), false
	}
	switch own.Kind() {
	case connector.KindInt64, connector.KindDecimal:
		return connector.KindDecimal, true
	case connector.KindString, connector.KindDate:
		return own.Kind(), true
	}
	return own.Kind(), false
}
