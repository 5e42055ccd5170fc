package filescan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/union"
)

// Members are the pinned files of a table that is a folder or a glob.
type Members struct {
	Origin connector.Origin
	Base   string         // what their paths begin with, before any key=value folders
	Files  []union.Member // with only Path and File set
	Notes  []string       // of their [Roster]

	// Identify returns the resource and the version for the origin of a member.
	Identify func(member int) (resource, version string)

	// Stored, unless it is nil, returns the options that an effect wrote a member with, if any.
	Stored func(ctx context.Context, member int) (*Stored, error)
}

// A Folder is [Members], opened.
type Folder struct {
	*union.Table
	Kinds []*Kind // of each member

	members Members
}

// A Kind is how to read and write the files with one extension.
type Kind struct {
	formats.Definition
	Options formats.Options
}

// KindOf returns that of a file of the table.
func (t Table) KindOf(file string) (*Kind, error) {
	t.Path = file
	_, options, err := t.Codec()
	format, _ := t.FileFormat() // Codec has found it.
	return &Kind{format, options}, err
}

// OpenFolder opens a table that is a folder or a glob.
func (r *Run) OpenFolder(ctx context.Context, name string, table Table, members Members) (_ *Folder, err error) {
	path := members.Origin.Resource
	if len(members.Files) == 0 {
		return nil, connector.Errorf(connector.ErrNotFound, "%s", strings.Join(append([]string{path + " has no files with rows"}, members.Notes...), "; "))
	}
	if table.IgnoreStoredTypes {
		members.Stored = nil
	}
	f := &Folder{Kinds: make([]*Kind, len(members.Files)), members: members}
	kinds := map[string]*Kind{}
	for i := range members.Files {
		m := &members.Files[i]
		if m.Kind = KnownExtension(m.Path); kinds[m.Kind] == nil {
			if kinds[m.Kind], err = table.KindOf(m.Path); err != nil {
				return nil, err
			}
		}
		k := kinds[m.Kind]
		f.Kinds[i], m.Format, m.Plain = k, k.Codec, k.Plain && k.Options.Compression == ""
		if k.Text && members.Stored != nil {
			m.Format = memberFormat{k.Codec, f, i}
		}
	}
	in := union.Input{Name: path, Members: members.Files, Base: members.Base, Options: table.Options, Limits: r.Options.Limits, Adapt: f.adapt}
	known := r.runs.inference(name)
	known.Lock()
	defer known.Unlock()
	in.Options.Inferred = known.columns
	if f.Table, err = union.Open(ctx, in); err != nil {
		return nil, err
	}
	known.columns = merged(f.Table.Layout().Options.Inferred, known.columns)
	return f, nil
}

// Opened returns the folder as the source of a scan.
func (f *Folder) Opened() *Opened {
	return &Opened{Table: f, Origin: f.members.Origin, format: f.FormatNames(), files: len(f.Kinds)}
}

// MemberOrigins implements [formats.Composite].
func (f *Folder) MemberOrigins() []connector.Origin {
	origins := make([]connector.Origin, len(f.members.Files))
	for i := range origins {
		origins[i] = f.members.Origin
		origins[i].MemberOf = f.members.Origin.Resource
		origins[i].Resource, origins[i].Version = f.members.Identify(i)
	}
	return origins
}

// Layout adds a note on the files that are left out.
func (f *Folder) Layout() formats.Layout {
	layout := f.Table.Layout()
	layout.Notes = slices.Concat(f.members.Notes, layout.Notes)
	return layout
}

// FormatNames lists the formats of the members.
func (f *Folder) FormatNames() string {
	var names []string
	for _, kind := range f.Kinds {
		if !slices.Contains(names, kind.Name) {
			names = append(names, kind.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// adapt gives a member the options of its extension, and those it was stored with.
func (f *Folder) adapt(ctx context.Context, i int, options formats.Options) (formats.Options, bool, error) {
	kind := f.Kinds[i]
	options.Separator, options.Compression = cmp.Or(kind.Options.Separator, options.Separator), kind.Options.Compression
	if !kind.Text || f.members.Stored == nil {
		return options, false, nil
	}
	stored, err := f.members.Stored(ctx, i)
	if stored == nil {
		return options, false, err
	}
	own, err := stored.under(options)
	own.Inferred = merged(own.Inferred, options.Inferred)
	// What other members have proven must not override what is known of this one.
	own.DecimalMark = overlayByColumn(stored.DecimalMark, kind.Options.DecimalMark)
	own.DateFormat = overlayByColumn(stored.DateFormat, kind.Options.DateFormat)
	return own, true, err
}
