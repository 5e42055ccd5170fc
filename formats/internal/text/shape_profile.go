package text

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// Objects are taken for maps, and stay json, if they have more than maxStructFields keys
// among them, or more than fewKeys of which the average object has under one in sparseRatio.
const (
	maxStructFields = 1000
	fewKeys         = 20
	sparseRatio     = 10
)

// A shapeProfile gathers what the sampled JSON values at one path are: scalars, arrays
// or objects. It has a profile of its own for their elements, and for each of their keys.
type shapeProfile struct {
	want   connector.Type // zero unless the type is given
	depth  int            // the limit on further nesting
	layout *layout        // from date_format

	scalars, arrays, objects int // how many values of each kind
	isoDates                 int // how many of the scalars

	leaf     profile
	elements *shapeProfile
	keys     []string // in the order of their first appearance
	members  map[string]*shapeProfile
	pairs    int  // of keys and values, in all objects
	unusable bool // an object repeats a key, or there are too many keys
}

func newShapeProfile(want connector.Type, depth int, dates *layout) *shapeProfile {
	p := &shapeProfile{want: want, depth: depth, layout: dates, members: map[string]*shapeProfile{}}
	p.leaf = profile{want: want, depth: depth, moments: momentProfile{given: dates}}
	for _, field := range want.Fields() {
		p.addKey(field.Name, field.Type)
	}
	if want.Kind() == connector.KindArray {
		p.elements = newShapeProfile(want.Elem(), depth-1, dates)
	}
	return p
}

func (p *shapeProfile) addKey(key string, want connector.Type) *shapeProfile {
	p.keys, p.members[key] = append(p.keys, key), newShapeProfile(want, p.depth-1, p.layout)
	return p.members[key]
}

// add takes in the values of one block.
func (p *shapeProfile) add(c *cells) {
	if p.want.IsNested() {
		c, _ = c.asJSON(p.depth)
	}
	for row := range c.n {
		switch cell := c.at(row); {
		case cell.Size == 0:
		case !c.nested(cell):
			p.scalars++
			if c.isISODate(cell) {
				p.isoDates++
			}
		case c.text[cell.Start] == '[':
			p.arrays++
		default:
			p.objects++
		}
	}
	switch kind := p.want.Kind(); {
	case kind == connector.KindStruct, kind == 0 && p.objects > 0:
		p.addMembers(c)
	case kind == connector.KindArray, kind == 0 && p.arrays > 0:
		if p.elements == nil {
			p.elements = newShapeProfile(connector.Type{}, p.depth-1, p.layout)
		}
		p.elements.add(c.elements(p.depth, func(int, int, bool, bool) {}))
	default:
		p.leaf.add(c, func(int) int64 { return 0 })
	}
}

func (p *shapeProfile) addMembers(c *cells) {
	values, lastRow := map[*shapeProfile][]Cell{}, map[*shapeProfile]int{}
	for row := 0; row < c.n && !p.unusable; row++ {
		if !c.isObject(c.at(row)) {
			continue
		}
		regular := c.eachMember(c.at(row), p.depth, func(key []byte, value Cell) bool {
			member := p.members[string(key)]
			if member == nil && p.want.Kind() == 0 && len(p.keys) < maxStructFields {
				member = p.addKey(string(key), connector.Type{})
			}
			if member == nil || lastRow[member] == row+1 {
				return false
			}
			p.pairs++
			values[member], lastRow[member] = append(values[member], value), row+1
			return true
		})
		p.unusable = !regular && p.want.Kind() == 0 // With a given type, the read reports the row.
	}
	for member, grid := range values {
		member.add(jsonCells(c.text, grid, 1, len(grid)))
	}
}

// A shapeVerdict is how to read the values at one path.
type shapeVerdict struct {
	reading
	sampled arrow.DataType // as typ, but with Arrow's null type where the sample had no value

	// problem says why an object was left as json or, if the type is given, why it cannot be read.
	problem      string
	mixedScalars bool   // no one type holds the values, so the object around them has to stay json
	dateFormat   string // of the declared fields whose dates are not in ISO 8601
}

// conclude chooses the reading of the values at path. That of their column gives the time zone.
func (p *shapeProfile) conclude(column reading, path string) shapeVerdict {
	switch kind := p.want.Kind(); {
	case kind == 0 && min(p.scalars, 1)+min(p.arrays, 1)+min(p.objects, 1) > 1:
		return jsonVerdict("")
	case kind == connector.KindStruct, kind == 0 && p.objects > 0:
		return p.concludeStruct(column, path)
	case kind == connector.KindArray, kind == 0 && p.arrays > 0:
		v := p.elements.conclude(column, path+"[]")
		if kind == 0 && (v.mixedScalars || v.typ == connector.JSON || v.sampled.ID() == arrow.NULL) {
			return jsonVerdict(v.problem)
		}
		v.typ, v.sampled = connector.Array(v.typ), arrow.ListOf(v.sampled)
		return v
	}
	leaf := p.leaf.conclude(habits{})
	if column.inferred {
		leaf = p.verbatimReading(leaf)
	}
	v := shapeVerdict{reading: leaf.reading, sampled: leaf.typ.Arrow()}
	if leaf.calendar.layout != nil {
		v.dateFormat = leaf.calendar.layout.format
	}
	v.inferred, v.numerals.inferred, v.calendar.inferred, v.calendar.zone = column.inferred, column.inferred, column.inferred, column.calendar.zone
	v.numerals.strict = column.numerals.strict
	switch {
	case p.want.Kind() != 0 && leaf.doubt != "":
		v.problem = fmt.Sprintf("%.40q in %s %s", leaf.about.cell, path, leaf.doubt)
	case p.want.Kind() != 0:
	case p.scalars == 0:
		v.sampled = arrow.Null
	default:
		v.mixedScalars = leaf.typ == connector.String && p.leaf.bare
	}
	return v
}

func (p *shapeProfile) concludeStruct(column reading, path string) shapeVerdict {
	if p.want.Kind() == 0 {
		if len(p.keys) == 0 {
			return jsonVerdict("")
		}
		if p.unusable || len(p.keys) > fewKeys && p.pairs*sparseRatio < len(p.keys)*p.objects {
			return jsonVerdict(fmt.Sprintf("%q has keys that repeat, or that vary too much for a struct", path))
		}
	}
	v := shapeVerdict{reading: reading{inferred: column.inferred, fields: &structReading{index: map[string]int{}}}}
	var columns connector.Columns
	var sampled []arrow.Field
	for i, key := range p.keys {
		member := p.members[key].conclude(column, path+"."+key)
		if member.mixedScalars {
			return jsonVerdict(fmt.Sprintf("%q has values of several types under the key %q", path, key))
		}
		v.problem, v.dateFormat = cmp.Or(v.problem, member.problem), cmp.Or(v.dateFormat, member.dateFormat)
		if v.problem == "" && member.dateFormat != "" && member.dateFormat != v.dateFormat {
			v.problem = fmt.Sprintf("%s has dates in the forms %s and %s, and a column has only one; declare the fields of one form as strings", path, v.dateFormat, member.dateFormat)
		}
		v.fields.names, v.fields.readings, v.fields.index[key] = append(v.fields.names, key), append(v.fields.readings, member.reading), i
		columns = append(columns, connector.Column{Name: key, Type: member.typ})
		sampled = append(sampled, arrow.Field{Name: key, Type: member.sampled, Nullable: true})
	}
	v.typ, v.sampled = connector.Struct(columns...), arrow.StructOf(sampled...)
	if err := v.typ.Validate(); err != nil {
		return jsonVerdict(fmt.Sprintf("%q cannot be a struct (%v)", path, err))
	}
	return v
}

func jsonVerdict(problem string) shapeVerdict {
	return shapeVerdict{reading: reading{typ: connector.JSON}, sampled: connector.JSON.Arrow(), problem: problem}
}
