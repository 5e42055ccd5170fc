package union

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// Reparse implements [formats.Reparser]. It opens the table again, with the added fields in every member.
func (t *Table) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	in := t.in
	in.Members = slices.Clone(in.Members)
	in.Limits.Columns += len(requests)
	for i := range in.Members {
		in.Members[i].Format = formats.Reparsing(in.Members[i].Format, requests)
	}
	reparsed, err := Open(ctx, in)
	if err != nil {
		return nil, err
	}
	return reparsed, nil
}

// Reparse implements [formats.Reparser].
func (s single) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	file, err := formats.Reparse(ctx, s.Table, requests)
	if err != nil {
		return nil, err
	}
	return single{s.path, file}, nil
}
