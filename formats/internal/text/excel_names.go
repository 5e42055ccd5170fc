package text

import (
	"github.com/berthdata/berth/formats/internal/encode"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/formats/internal/textio"
)

// These are the names under which package excel uses the packages next to this one.
//
//nolint:revive // Each is documented where it is defined.
type (
	Block       = raw.Block
	Cell        = raw.Cell
	Encoder     = encode.Encoder
	Fault       = raw.Fault
	HeadCounter = sniff.HeadCounter
	Record      = raw.Record
	RowNumber   = raw.RowNumber
	Sheet       = split.Sheet
	Span        = raw.Span
)

//nolint:revive // Each is documented where it is defined.
const (
	HeadRecords = sniff.HeadRecords
	Quoted      = raw.Quoted
	Unreadable  = raw.Unreadable
)

//nolint:revive // Each is documented where it is defined.
var (
	CheckRows            = CheckRowOptions
	CheckStillHeaderless = sniff.CheckStillHeaderless
	FindTable            = sniff.FindTable
	Head                 = textio.Head
	IsListed             = raw.IsNullValue
	NewBlock             = raw.NewBlock
	NewRecord            = raw.NewRecord
	Respeller            = encode.Reformatter
	Write                = encode.Write
)

// Place is [Source.SetPlacement] for a sheet.
func (s *Source) Place(p sniff.Placement) {
	s.Body.Input, s.Body.Sheet, s.Body.SheetBytes = s.Input, s.Sheet, s.SheetBytes
	s.SetPlacement(p)
}

// SetPlaceNames is [Source.SetPositionalNames].
func (s *Source) SetPlaceNames(count int) { s.SetPositionalNames(count) }
