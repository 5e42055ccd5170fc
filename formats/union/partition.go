package union

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// nullFolder is the value that stands for NULL in the name of a folder.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// A partition is the key of some key=value folders.
type partition struct {
	name    string
	texts   arrow.Array // a string for each member
	values  arrow.Array // the same in the column's type; nil if inFiles
	inFiles bool        // files have a column of this name, whose values count
}

// folders yields the key and the value of each key=value folder in a path, as
// they are spelled.
func folders(path string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for name := range strings.SplitSeq(path[:max(strings.LastIndexByte(path, '/'), 0)], "/") {
			if key, value, ok := strings.Cut(name, "="); ok && key != "" && !yield(key, value) {
				return
			}
		}
	}
}

// Keys returns those of the key=value folders in a path, from the outermost.
func Keys(path string) (keys []string) {
	for key := range folders(path) {
		keys = append(keys, unescape(key))
	}
	return keys
}

// Keys returns those of the table's key=value folders.
func (t *Table) Keys() (keys []string) {
	for _, k := range t.keys {
		keys = append(keys, k.name)
	}
	return keys
}

// InFiles tells whether a column is in the members, and not only in the names of their folders.
func (t *Table) InFiles(column string) bool {
	place, ok := t.places[column]
	return ok && place < t.stored
}

func (t *Table) key(name string) *partition {
	for i := range t.keys {
		if t.keys[i].name == name {
			return &t.keys[i]
		}
	}
	return nil
}

func findPartitions(in Input) (keys []partition, _ error) {
	var texts []*array.StringBuilder
	for index, m := range in.Members {
		differs := func(key, reason string) error {
			return &connector.ParseError{File: m.Path, Column: key, Reason: reason}
		}
		for key, value := range folders(m.Path[len(in.Base):]) {
			key = unescape(key)
			i := slices.IndexFunc(keys, func(k partition) bool { return k.name == key })
			if i < 0 {
				if index > 0 && !in.Options.UnionByName {
					return nil, differs(key, "is a folder here, and not above "+in.Members[0].Path+"; "+orUnion)
				}
				i, keys, texts = len(keys), append(keys, partition{name: key}), append(texts, array.NewStringBuilder(memory.DefaultAllocator))
				texts[i].AppendNulls(index)
			}
			switch text := unescape(value); {
			case texts[i].Len() > index:
				return nil, differs(key, "is the key of two folders in the path")
			case !utf8.ValidString(text):
				return nil, differs(key, "the name of its folder is not UTF-8")
			case value == nullFolder:
				texts[i].AppendNull()
			default:
				texts[i].Append(text)
			}
		}
		for i, b := range texts {
			if b.Len() > index {
				continue
			}
			if b.AppendNull(); !in.Options.UnionByName {
				return nil, differs(keys[i].name, "is a folder above "+in.Members[0].Path+", and not here; "+orUnion)
			}
		}
	}
	for i, b := range texts {
		keys[i].texts = b.NewArray()
	}
	return keys, nil
}

// settle gives the values the declared type, the one found earlier, or else the
// one under which they print as they are.
func (k *partition) settle(in Input) (typ connector.Type, err error) {
	texts := k.texts.(*array.String)
	named := func(c connector.Column) bool { return c.Name == k.name }
	var guess Guess
	for i := range texts.Len() {
		if texts.IsValid(i) {
			guess.Add(texts.Value(i))
		}
	}
	typ = guess.Type()
	if i := slices.IndexFunc(in.Options.Columns, named); i >= 0 {
		typ, _ = connector.TypeOf(in.Options.Columns[i].Type.Arrow())
	} else if i := slices.IndexFunc(in.Options.Inferred, named); i >= 0 {
		if earlier := in.Options.Inferred[i].Type; earlier != connector.String && earlier != typ && texts.NullN() < texts.Len() {
			return typ, &connector.ParseError{File: in.Name, Column: k.name,
				Reason: fmt.Sprintf("its folders were all of the type %s, and now are not; declare its type in columns", earlier)}
		}
		typ = in.Options.Inferred[i].Type
	}
	k.values, err = column.Convert(memory.DefaultAllocator, texts, typ.Arrow())
	if misfit, ok := errors.AsType[*column.ValueError](err); ok {
		err = &connector.ParseError{File: in.Members[misfit.Row].Path, Column: k.name, Cell: misfit.Value, Reason: misfit.Reason}
	}
	return typ, err
}

// A Guess finds the type of a partition column that is not declared.
type Guess struct{ typ connector.Type }

// Add takes in a value that is not NULL.
func (g *Guess) Add(text string) {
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

// Type returns the type that fits all the values.
func (g *Guess) Type() connector.Type {
	if g.typ.Kind() == 0 {
		return connector.String
	}
	return g.typ
}
