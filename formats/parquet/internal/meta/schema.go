package meta

import "github.com/berthdata/berth/formats/parquet/internal/thrift"

// A SchemaElement is one node of the schema tree. The footer lists them in depth-first order.
type SchemaElement struct {
	Type           *Type                `thrift:"1"`
	TypeLength     int32                `thrift:"2,optional"`
	RepetitionType *FieldRepetitionType `thrift:"3"`
	Name           string               `thrift:"4"`
	NumChildren    int32                `thrift:"5,optional"`
	ConvertedType  *ConvertedType       `thrift:"6"`
	Scale          *int32               `thrift:"7"`
	Precision      int32                `thrift:"8,optional"`
	FieldID        *int32               `thrift:"9"`
	LogicalType    *LogicalType         `thrift:"10"`
	UnknownFields  thrift.UnknownFields
}

// A Type is a physical type.
type Type int32

// The physical types.
const (
	Boolean Type = iota
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedLenByteArray
)

// A FieldRepetitionType says how often a field occurs in its parent.
type FieldRepetitionType int32

// The repetitions.
const (
	Required FieldRepetitionType = iota
	Optional
	Repeated
)

// A LogicalType says how to interpret a physical type. It is a union, so at most one field is set.
type LogicalType struct {
	String        *Empty       `thrift:"1"`
	Map           *Empty       `thrift:"2"`
	List          *Empty       `thrift:"3"`
	Enum          *Empty       `thrift:"4"`
	Decimal       *DecimalType `thrift:"5"`
	Date          *Empty       `thrift:"6"`
	Time          *TimeType    `thrift:"7"`
	Timestamp     *TimeType    `thrift:"8"`
	Integer       *IntType     `thrift:"10"`
	Null          *Empty       `thrift:"11"`
	JSON          *Empty       `thrift:"12"`
	UUID          *Empty       `thrift:"14"`
	Float16       *Empty       `thrift:"15"`
	UnknownFields thrift.UnknownFields
}

// A DecimalType is an integer with an implied decimal point.
type DecimalType struct {
	Scale     int32 `thrift:"1"`
	Precision int32 `thrift:"2"`
}

// A TimeType is the specification's TimeType or TimestampType, which have the same fields.
type TimeType struct {
	IsAdjustedToUTC bool     `thrift:"1"`
	Unit            TimeUnit `thrift:"2"`
}

// A TimeUnit is a union, so exactly one field is set.
type TimeUnit struct {
	Millis        *Empty `thrift:"1"`
	Micros        *Empty `thrift:"2"`
	Nanos         *Empty `thrift:"3"`
	UnknownFields thrift.UnknownFields
}

// An IntType is an integer of a given width.
type IntType struct {
	BitWidth int8 `thrift:"1"`
	IsSigned bool `thrift:"2"`
}
