package union

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A partition is one key of the key=value folders, with its value for each member.
type partition struct {
	name   string
	texts  *array.String
	values arrow.Array // texts in the column's type; nil if the files store a column of this name
}

// A partitionList has the partitions of a table, in the order in which their keys were first seen.
type partitionList []*partition

// find returns the partition that has a name, or nil.
func (l partitionList) find(name string) *partition {
	for _, p := range l {
		if p.name == name {
			return p
		}
	}
	return nil
}

func (l partitionList) names() (names []string) {
	for _, p := range l {
		names = append(names, p.name)
	}
	return names
}

// findPartitions parses the key=value folders in the members' paths. Every member must have the
// same keys, unless Options.UnionByName is set, in which case a missing key is NULL.
func findPartitions(in Input) (partitionList, error) {
	var keys []string
	var builders []*array.StringBuilder // for each key, a value for each member so far
	for index, member := range in.Members {
		for escapedKey, escapedValue := range keyValueFolders(member.Path[len(in.Base):]) {
			key, value := unescape(escapedKey), unescape(escapedValue)
			if !slices.Contains(keys, key) {
				if index > 0 && !in.Options.UnionByName {
					return nil, member.errorf(key, "is a key=value folder in this path, but not in %s; %s", in.Members[0].Path, unionByNameHint)
				}
				builder := array.NewStringBuilder(memory.DefaultAllocator)
				builder.AppendNulls(index)
				keys, builders = append(keys, key), append(builders, builder)
			}
			switch builder := builders[slices.Index(keys, key)]; {
			case builder.Len() > index:
				return nil, member.errorf(key, "is the key of two folders in the path")
			case !utf8.ValidString(value):
				return nil, member.errorf(key, "the name of its folder is not UTF-8")
			case escapedValue == nullValue:
				builder.AppendNull()
			default:
				builder.Append(value)
			}
		}
		for i, builder := range builders {
			if hasKey := builder.Len() > index; hasKey {
				continue
			}
			if !in.Options.UnionByName {
				return nil, member.errorf(keys[i], "is a key=value folder in %s, but not in this path; %s", in.Members[0].Path, unionByNameHint)
			}
			builder.AppendNull()
		}
	}

	var partitions partitionList
	for i, builder := range builders {
		partitions = append(partitions, &partition{name: keys[i], texts: builder.NewStringArray()})
	}
	return partitions, nil
}

// hasValues reports whether some member has a value that is not NULL.
func (p *partition) hasValues() bool { return p.texts.NullN() < p.texts.Len() }

// chooseType returns the column's declared type, or else the type that an earlier read inferred,
// or else the type that its values suggest.
func (p *partition) chooseType(in Input) (connector.Type, error) {
	if declared, ok := typeIn(in.Options.Columns, p.name); ok {
		typ, _ := connector.TypeOf(declared.Arrow())
		return typ, nil
	}
	var guess PartitionTypeGuess
	for i := range p.texts.Len() {
		if p.texts.IsValid(i) {
			guess.Add(p.texts.Value(i))
		}
	}
	earlier, wasInferred := typeIn(in.Options.Inferred, p.name)
	if !wasInferred {
		return guess.Type(), nil
	}
	if earlier != connector.String && earlier != guess.Type() && p.hasValues() {
		reason := fmt.Sprintf("the values in its folder names were all of the type %s, but no longer are; declare its type in columns", earlier)
		return connector.Type{}, &connector.ParseError{File: in.Name, Column: p.name, Reason: reason}
	}
	return earlier, nil
}

// parseValues sets p.values.
func (p *partition) parseValues(members []Member, typ connector.Type) (err error) {
	p.values, err = column.Convert(memory.DefaultAllocator, p.texts, typ.Arrow())
	if bad, ok := errors.AsType[*column.ValueError](err); ok {
		return &connector.ParseError{File: members[bad.Row].Path, Column: p.name, Cell: bad.Value, Reason: bad.Reason}
	}
	return err
}

// A PartitionTypeGuess infers the type of a partition column from its values. The type is int64, bool or date
// only if every value is written just as that type prints it, so 007 stays a string.
// The zero value has seen no values.
type PartitionTypeGuess struct{ typ connector.Type }

// Add records a value that is not NULL.
func (g *PartitionTypeGuess) Add(text string) {
	typ := connector.String
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		typ = connector.Int64
	} else if text == "true" || text == "false" {
		typ = connector.Bool
	} else if _, err := time.Parse(time.DateOnly, text); err == nil {
		typ = connector.Date
	}
	if g.typ.Kind() != 0 && g.typ != typ {
		typ = connector.String
	}
	g.typ = typ
}

// Type returns the type that fits all the values, which is string if there were none.
func (g *PartitionTypeGuess) Type() connector.Type {
	if g.typ.Kind() == 0 {
		return connector.String
	}
	return g.typ
}
