package union

import (
	"cmp"
	"context"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// An opener opens the members (files) of a table. At first it has only the user's options, so each file
// infers its own types. After adopt, it opens every file with the types of the whole table.
//
// Apart from adopt, its methods are safe for concurrent use.
type opener struct {
	members  []Member
	limits   connector.Limits
	adapt    func(ctx context.Context, member int, options formats.Options) (_ formats.Options, hasOwnOptions bool, _ error)
	options  formats.Options
	siblings formats.Siblings
	dialects []dialect // those that have agreed on a decimal mark or a date format

	mu          sync.Mutex
	shortestRow int // the least Layout.MeanRowBytes so far; 0 until a text member has had rows
}

func newOpener(in Input, partitionKeys []string) *opener {
	o := &opener{
		members: in.Members, limits: in.Limits, adapt: in.Adapt, options: in.Options,
		siblings: formats.Siblings{ShareOptions: true, OptionalColumns: partitionKeys, Currencies: new(formats.Currencies)},
	}
	if in.Options.UnionByName {
		o.siblings.OptionalColumns = in.Options.Columns.Names()
	}
	if o.adapt == nil {
		o.adapt = func(_ context.Context, _ int, options formats.Options) (formats.Options, bool, error) {
			return options, false, nil
		}
	}
	return o
}

// adopt makes later calls use the table's options, and what its sample has proven.
func (o *opener) adopt(options formats.Options, s *sample) {
	o.options = options
	o.siblings.DecimalCommas = s.decimalCommas
	for _, d := range s.dialects {
		if d.hasAgreement() {
			o.dialects = append(o.dialects, d)
		}
	}
}

// open opens a member with the table's types, and with the decimal marks and date formats of its
// dialect. The separator of a file is known only once it is open, so each dialect is tried in turn.
func (o *opener) open(ctx context.Context, index int) (formats.Table, error) {
	for _, d := range o.dialects {
		file, _, err := o.openWith(ctx, index, d.complete(o.options))
		if err != nil {
			continue
		}
		if layout := file.Layout(); isSelfDescribing(layout) || layout.Options.Separator == d.separator {
			return file, nil
		}
	}
	file, _, err := o.openWith(ctx, index, o.options)
	return file, err
}

// openWith opens a member with the given table options. hasOwnOptions reports that
// [Input.Adapt] gave the member options that other members of its kind may not share.
func (o *opener) openWith(ctx context.Context, index int, options formats.Options) (_ formats.Table, hasOwnOptions bool, err error) {
	options, hasOwnOptions, err = o.adapt(ctx, index, options)
	if err != nil {
		return nil, false, err
	}
	member := o.members[index]
	file, err := formats.Open(ctx, member.Format, formats.Input{
		Name: member.Path, File: member.File, Options: options, Limits: o.limits, Siblings: o.siblings,
	})
	if err != nil {
		return nil, hasOwnOptions, err
	}
	if rowBytes := file.Layout().MeanRowBytes; rowBytes > 0 {
		o.mu.Lock()
		o.shortestRow = min(cmp.Or(o.shortestRow, rowBytes), rowBytes)
		o.mu.Unlock()
	}
	return file, hasOwnOptions, nil
}

// hasCommonOptions reports whether a member is read with the same options as others of its kind.
func (o *opener) hasCommonOptions(ctx context.Context, index int) bool {
	_, hasOwnOptions, err := o.adapt(ctx, index, o.options)
	return err == nil && !hasOwnOptions
}

// rowBytes returns a low estimate of the size of a row in the text members.
func (o *opener) rowBytes() int {
	// However long the rows have been so far, members that are not yet open may have short ones.
	const maxEstimate = 256
	o.mu.Lock()
	defer o.mu.Unlock()
	return min(cmp.Or(o.shortestRow, maxEstimate), maxEstimate)
}

// isSelfDescribing reports whether a file stores its types, as Parquet does and text does not.
func isSelfDescribing(layout formats.Layout) bool { return layout.Evidence == nil }
