package infer

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/raw"
)

// Objects whose keys vary too much are treated as maps and stay json. That is the case if they
// have more than maxStructFields distinct keys. It is also the case if they have more than
// fewKeys, and the average object has less than one in sparseRatio of them.
const (
	maxStructFields = 1000
	fewKeys         = 20
	sparseRatio     = 10
)

// A NestedProfile gathers statistics about the JSON values at one path within a column.
// It has a child profile for the elements of its arrays, and one for each key of its objects.
type NestedProfile struct {
	given      connector.Type // the zero Type if it is to be inferred
	maxDepth   int
	dateLayout *datefmt.Layout

	scalars, arrays, objects int // the number of values of each kind
	isoDates                 int // the number of scalars that are exactly YYYY-MM-DD

	scalarProfile *Profile
	elements      *NestedProfile

	keys      []string // in the order of their first appearance
	members   map[string]*NestedProfile
	pairs     int  // the number of members in all objects together
	irregular bool // an object repeats a key, or there are too many keys
}

// NewNestedProfile returns a profile for values of the given type, which is the zero Type if it
// is to be inferred. dateLayout comes from the option date_format, and may be nil.
func NewNestedProfile(given connector.Type, maxDepth int, dateLayout *datefmt.Layout) *NestedProfile {
	p := &NestedProfile{
		given: given, maxDepth: maxDepth, dateLayout: dateLayout,
		scalarProfile: NewProfile(Options{Type: given, MaxDepth: maxDepth, DateLayout: dateLayout}),
		members:       map[string]*NestedProfile{},
	}
	for _, field := range given.Fields() {
		p.addKey(field.Name, field.Type)
	}
	if given.Kind() == connector.KindArray {
		p.elements = p.newChild(given.Elem())
	}
	return p
}

func (p *NestedProfile) newChild(given connector.Type) *NestedProfile {
	return NewNestedProfile(given, p.maxDepth-1, p.dateLayout)
}

func (p *NestedProfile) addKey(key string, given connector.Type) *NestedProfile {
	p.keys = append(p.keys, key)
	p.members[key] = p.newChild(given)
	return p.members[key]
}

func (p *NestedProfile) isInferred() bool { return p.given.Kind() == 0 }

func (p *NestedProfile) isStruct() bool {
	return p.given.Kind() == connector.KindStruct || p.isInferred() && p.objects > 0
}

func (p *NestedProfile) isArray() bool {
	return p.given.Kind() == connector.KindArray || p.isInferred() && p.arrays > 0
}

// Add adds the values of one block.
func (p *NestedProfile) Add(c *raw.Column) {
	if p.given.IsNested() {
		c, _ = c.AsJSON(p.maxDepth) // The read reports the malformed rows.
	}
	for row := range c.Len {
		switch cell := c.At(row); {
		case cell.Size == 0:
		case !c.IsNested(cell):
			p.scalars++
			if decode.IsISODateString(c.Text, cell) {
				p.isoDates++
			}
		case c.IsObject(cell):
			p.objects++
		default:
			p.arrays++
		}
	}

	switch {
	case p.isStruct():
		p.addMembers(c)
	case p.isArray():
		if p.elements == nil {
			p.elements = p.newChild(connector.Type{})
		}
		p.elements.Add(c.Elements(p.maxDepth, nil))
	default:
		p.scalarProfile.Add(c, nil)
	}
}

// addMembers gathers the values of each key in the objects of c, and adds them to that key's profile.
func (p *NestedProfile) addMembers(c *raw.Column) {
	values := map[*NestedProfile][]raw.Cell{}
	lastSeen := map[*NestedProfile]int{} // the last row that had the key, plus one
	for row := 0; row < c.Len && !p.irregular; row++ {
		if !c.IsObject(c.At(row)) {
			continue
		}
		isRegular := c.EachMember(c.At(row), p.maxDepth, func(key []byte, value raw.Cell) bool {
			member := p.members[string(key)]
			if member == nil && p.isInferred() && len(p.keys) < maxStructFields {
				member = p.addKey(string(key), connector.Type{})
			}
			if member == nil || lastSeen[member] == row+1 {
				return false
			}
			p.pairs++
			lastSeen[member] = row + 1
			values[member] = append(values[member], value)
			return true
		})
		p.irregular = !isRegular && p.isInferred() // If the type is given, the read reports the row.
	}
	for member, cells := range values {
		member.Add(raw.NewJSONColumn(c.Text, cells, 1, len(cells)))
	}
}

// A NestedResult is the format that a [NestedProfile] chose.
type NestedResult struct {
	decode.Format

	// Sampled is the Arrow form of Type, but with the null type wherever the sample had no value.
	Sampled arrow.DataType
	// Issue says why an object was left as json. If the type is given, it says why the
	// column cannot be read.
	Issue string
	// DateFormat is the layout of the declared fields whose dates are not in ISO 8601, or "".
	DateFormat string

	mixedScalars bool // no one type holds the values, so the object around them must stay json
}

func staysJSON(issue string) NestedResult {
	return NestedResult{Format: decode.Format{Type: connector.JSON}, Sampled: connector.JSON.Arrow(), Issue: issue}
}

// Result chooses the format of the values. They inherit their time zone and their strictness
// from outer, which is the format of the whole column. path names them in messages.
func (p *NestedProfile) Result(outer decode.Format, path string) NestedResult {
	kindsSeen := min(p.scalars, 1) + min(p.arrays, 1) + min(p.objects, 1)
	switch {
	case p.isInferred() && kindsSeen > 1:
		return staysJSON("")
	case p.isStruct():
		return p.structResult(outer, path)
	case p.isArray():
		return p.arrayResult(outer, path)
	}
	return p.scalarResult(outer, path)
}

func (p *NestedProfile) arrayResult(outer decode.Format, path string) NestedResult {
	r := p.elements.Result(outer, path+"[]")
	if p.isInferred() && (r.mixedScalars || r.Type == connector.JSON || r.Sampled.ID() == arrow.NULL) {
		return staysJSON(r.Issue)
	}
	r.Type, r.Sampled = connector.Array(r.Type), arrow.ListOf(r.Sampled)
	return r
}

func (p *NestedProfile) scalarResult(outer decode.Format, path string) NestedResult {
	leaf := p.scalarProfile.Result(false)
	if outer.Inferred && leaf.IsTemporal() {
		// A query may see an object as text or as a struct, and may write a struct back as JSON.
		// An inferred field therefore stays a string unless its type would format it back byte
		// for byte. If other files have fixed its type, only ISO 8601 is parsed, because each
		// file might otherwise put the day and the month in a different order.
		if p.isInferred() && p.isoDates < p.scalars {
			leaf = resultOfType(connector.String)
		} else {
			leaf = resultOfType(leaf.Type)
		}
	}

	r := NestedResult{Format: leaf.Format, Sampled: leaf.Type.Arrow(), DateFormat: leaf.Dates.Layout.Option()}
	r.Inferred = outer.Inferred
	r.Numbers.Inferred, r.Numbers.Strict = outer.Inferred, outer.Numbers.Strict
	r.Dates.Inferred, r.Dates.Zone = outer.Inferred, outer.Dates.Zone
	switch {
	case !p.isInferred():
		if leaf.Issue != "" {
			r.Issue = fmt.Sprintf("%.40q in %s %s", leaf.Example.Cell, path, leaf.Issue)
		}
	case p.scalars == 0:
		r.Sampled = arrow.Null
	default:
		r.mixedScalars = leaf.Type == connector.String && p.scalarProfile.hasUnquoted
	}
	return r
}

func (p *NestedProfile) structResult(outer decode.Format, path string) NestedResult {
	if p.isInferred() {
		if len(p.keys) == 0 {
			return staysJSON("")
		}
		isSparse := len(p.keys) > fewKeys && p.pairs*sparseRatio < len(p.keys)*p.objects
		if p.irregular || isSparse {
			return staysJSON(fmt.Sprintf("%q has keys that repeat, or that vary too much for a struct", path))
		}
	}

	r := NestedResult{Format: decode.Format{Inferred: outer.Inferred, Struct: new(decode.StructFormat)}}
	var fields connector.Columns
	var sampled []arrow.Field
	for _, key := range p.keys {
		member := p.members[key].Result(outer, path+"."+key)
		if member.mixedScalars {
			return staysJSON(fmt.Sprintf("%q has values of several types under the key %q", path, key))
		}
		r.Issue = cmp.Or(r.Issue, member.Issue)
		r.DateFormat = cmp.Or(r.DateFormat, member.DateFormat)
		if r.Issue == "" && member.DateFormat != "" && member.DateFormat != r.DateFormat {
			r.Issue = fmt.Sprintf("%s has dates in the forms %s and %s, and a column can have only one date format; "+
				"declare the fields of one form as strings", path, r.DateFormat, member.DateFormat)
		}
		r.Struct.AddField(key, member.Format)
		fields = append(fields, connector.Column{Name: key, Type: member.Type})
		sampled = append(sampled, arrow.Field{Name: key, Type: member.Sampled, Nullable: true})
	}

	r.Type, r.Sampled = connector.Struct(fields...), arrow.StructOf(sampled...)
	if err := r.Type.Validate(); err != nil {
		return staysJSON(fmt.Sprintf("%q cannot be a struct (%v)", path, err))
	}
	return r
}
