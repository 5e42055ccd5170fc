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

// FolderFiles is the pinned list of the files of a table that is a folder or a glob. Each of
// those files is called a member.
type FolderFiles struct {
	Origin connector.Origin
	Base   string         // the prefix of all their paths, up to the first key=value folder
	Files  []union.Member // the caller sets only Path and File
	Notes  []string       // from [FileFilter.Notes]

	// Identify returns the resource and the version for the origin of a member.
	Identify func(member int) (resource, version string)

	// StoredOptionsOf returns the options that an effect recorded when it wrote a member, or nil if none
	// did. The function is nil for a storage that records no options.
	StoredOptionsOf func(ctx context.Context, member int) (*StoredOptions, error)
}

// A Folder is an opened table of many files.
type Folder struct {
	*union.Table
	FileTypes []*FileType // one for each member

	members        FolderFiles
	ambiguityNotes noteRecorder
}

// OpenFolder opens a table that is a folder or a glob. name is empty unless the table is declared.
func (r *Run) OpenFolder(ctx context.Context, name string, table TableConfig, members FolderFiles) (_ *Folder, err error) {
	path := members.Origin.Resource
	if len(members.Files) == 0 {
		message := append([]string{path + " has no files with rows"}, members.Notes...)
		return nil, connector.Errorf(connector.ErrNotFound, "%s", strings.Join(message, "; "))
	}
	if table.IgnoreStoredTypes {
		members.StoredOptionsOf = nil
	}
	f := &Folder{members: members}
	if err := f.assignFormats(table); err != nil {
		return nil, err
	}

	inferred := r.inferredTypesOf(name)
	inferred.mu.Lock()
	defer inferred.mu.Unlock()
	in := union.Input{Name: path, Members: members.Files, Base: members.Base, Options: table.Options, Limits: r.Options.Limits, Adapt: f.memberOptions}
	remembered := &inferred.columns
	if stored := f.firstStoredOptions(ctx); stored != nil {
		inferred.columns = withoutOutdated(inferred.columns, stored.Inferred)
		inferred.withStored = withoutOutdated(inferred.withStored, stored.Inferred)
		remembered = &inferred.withStored
	} else {
		inferred.withStored = nil
	}
	in.Options.Inferred = overlayColumns(inferred.withStored, inferred.columns)
	if f.Table, err = union.Open(ctx, in); err != nil {
		return nil, err
	}
	*remembered = overlayColumns(f.Table.Layout().Options.Inferred, *remembered)
	return f, nil
}

// assignFormats finds the type of each member from its extension, and completes its [union.Member].
func (f *Folder) assignFormats(table TableConfig) (err error) {
	f.FileTypes = make([]*FileType, len(f.members.Files))
	byExtension := map[string]*FileType{}
	for i := range f.members.Files {
		member := &f.members.Files[i]
		extension := KnownExtension(member.Path)
		fileType := byExtension[extension]
		if fileType == nil {
			if fileType, err = table.FileTypeOf(member.Path); err != nil {
				return err
			}
			byExtension[extension] = fileType
		}
		f.FileTypes[i] = fileType
		member.Kind = extension
		member.Plain = fileType.PlainText && fileType.Options.Compression == ""
		member.Format = fileType.Codec
		if f.mayHaveStoredOptions(i) {
			member.Format = memberFormat{Format: fileType.Codec, folder: f, index: i}
		}
	}
	return nil
}

func (f *Folder) mayHaveStoredOptions(member int) bool {
	return f.FileTypes[member].Untyped && f.members.StoredOptionsOf != nil
}

// memberOptions is the [union.Input.Adapt] of the folder. It starts from the table's options. It adds
// the options that the member's extension implies, and then the options that were stored with the member.
func (f *Folder) memberOptions(ctx context.Context, member int, options formats.Options) (_ formats.Options, isStored bool, _ error) {
	fileType := f.FileTypes[member]
	options.Separator = cmp.Or(fileType.Options.Separator, options.Separator)
	options.Compression = fileType.Options.Compression
	if !f.mayHaveStoredOptions(member) {
		return options, false, nil
	}
	stored, err := f.members.StoredOptionsOf(ctx, member)
	if stored == nil {
		return options, false, err
	}
	merged, err := stored.overriddenBy(options)
	merged.Inferred = overlayColumns(merged.Inferred, options.Inferred)
	// options has the decimal marks and date formats that were detected in other members. Only the
	// declared ones may override what was stored with this member.
	merged.DecimalMark = overlayByColumn(stored.DecimalMark, fileType.Options.DecimalMark)
	merged.DateFormat = overlayByColumn(stored.DateFormat, fileType.Options.DateFormat)
	return merged, true, err
}

// A memberFormat opens a text member that may have been edited since its options were stored.
// It checks for such an edit only when the member is opened, so that members which are never read cost nothing.
type memberFormat struct {
	formats.Format
	folder *Folder
	index  int
}

func (m memberFormat) Open(ctx context.Context, in formats.Input) (formats.Table, error) {
	stored, err := m.folder.members.StoredOptionsOf(ctx, m.index)
	if err != nil {
		return nil, err
	}
	table, err := codecFor(m.folder.FileTypes[m.index], stored).Open(ctx, in)
	if edited, ok := table.(editedTable); ok {
		m.folder.ambiguityNotes.record(edited.ambiguityNotes)
	}
	return table, err
}

// ScanSource returns the folder as the source of a scan.
func (f *Folder) ScanSource() *ScanSource {
	return &ScanSource{Table: f, Origin: f.members.Origin, format: f.FormatNames(), numFiles: len(f.members.Files)}
}

// Layout implements [formats.Table]. It adds the note about the files that were left out.
func (f *Folder) Layout() formats.Layout {
	layout := f.Table.Layout()
	layout.AmbiguityNotes = f.ambiguityNotes.findIn(layout.Notes)
	layout.Notes = slices.Concat(f.members.Notes, layout.Notes)
	return layout
}

// MemberOrigins implements [formats.MultiFileTable].
func (f *Folder) MemberOrigins() []connector.Origin {
	origins := make([]connector.Origin, len(f.members.Files))
	for i := range origins {
		origins[i] = f.members.Origin
		origins[i].MemberOf = f.members.Origin.Resource
		origins[i].Resource, origins[i].Version = f.members.Identify(i)
	}
	return origins
}

// FormatNames returns the formats of the members as a sorted list, such as "csv, parquet".
func (f *Folder) FormatNames() string {
	var names []string
	for _, fileType := range f.FileTypes {
		if !slices.Contains(names, fileType.Name) {
			names = append(names, fileType.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
