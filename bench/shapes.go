package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/connector"
)

// A shape is a kind of table: its columns, and how their values are generated.
type shape struct {
	name   string
	rows   int // of the large file
	fields []field
}

// A field is a column, and the function that appends its value for a row.
type field struct {
	name string
	typ  connector.Type
	add  func(b array.Builder, r *rand.Rand, row int)
}

func (s shape) columns() (columns connector.Columns) {
	for _, f := range s.fields {
		columns = append(columns, connector.Column{Name: f.name, Type: f.typ})
	}
	return columns
}

var (
	english = strings.Fields("order late parcel refund call back gift wrap urgent door left with neighbour paid invoice twice thanks")
	world   = strings.Fields("Zoë Müller São Łódź Αθήνα Москва 東京 北京 서울 القاهرة ירושלים नमस्ते ครับ 😀 façade naïve")
	prose   = append(strings.Fields(`said, "no", however, well-known (twice), it's`), append(english, "end.\n")...)

	mixed = shape{"mixed", 3_000_000, []field{
		serial(), integer("customer_id", 1_000_000), words("status", []string{"open", "paid", "shipped", "cancelled"}, 1, 1),
		money("amount"), float("score"), boolean("gift"), day("due"), timestamp("placed_at"), nullable(0.9, words("note", english, 2, 7)),
	}}

	shapes = []shape{
		mixed,
		{"wide", 50_000, repeated(125, integer("n", 100_000), float("f"), words("s", english, 1, 1), day("d"))},
		{"long quoted text", 200_000, []field{serial(), words("title", english, 2, 6), words("body", prose, 20, 300)}},
		{"non-ASCII", 1_500_000, []field{serial(), words("name", world, 1, 3), words("address", world, 3, 9), money("amount")}},
		{"mostly NULL", 1_000_000, repeated(10, nullable(0.05, integer("n", 1e9)), nullable(0.05, money("m")), nullable(0.05, words("s", english, 1, 4)))},
		{"floats in full", 1_000_000, repeated(3, fullPrecision("x", 1), fullPrecision("y", 1000))},
		{"nested", 1_000_000, []field{serial(), list(words("tags", english, 1, 1)), list(integer("counts", 1000)), list(float("weights"))}},
	}
)

// serial is the column id, which numbers the rows from 1.
func serial() field {
	return field{"id", connector.Int64, func(b array.Builder, _ *rand.Rand, row int) { b.(*array.Int64Builder).Append(int64(row + 1)) }}
}

func integer(name string, below int64) field {
	return field{name, connector.Int64, func(b array.Builder, r *rand.Rand, _ int) { b.(*array.Int64Builder).Append(r.Int64N(below)) }}
}

func money(name string) field {
	return field{name, connector.Decimal(12, 2), func(b array.Builder, r *rand.Rand, _ int) {
		b.(*array.Decimal128Builder).Append(decimal128.FromI64(int64(r.ExpFloat64() * 50_000)))
	}}
}

func float(name string) field {
	return field{name, connector.Float64, func(b array.Builder, r *rand.Rand, _ int) {
		b.(*array.Float64Builder).Append(float64(r.IntN(2_000_000)-500_000) / 10_000)
	}}
}

// fullPrecision is a float with 16 or 17 significant digits, like the result of a calculation.
func fullPrecision(name string, spread float64) field {
	return field{name, connector.Float64, func(b array.Builder, r *rand.Rand, _ int) {
		b.(*array.Float64Builder).Append(r.NormFloat64() * spread)
	}}
}

func boolean(name string) field {
	return field{name, connector.Bool, func(b array.Builder, r *rand.Rand, _ int) { b.(*array.BooleanBuilder).Append(r.IntN(3) == 0) }}
}

func day(name string) field {
	return field{name, connector.Date, func(b array.Builder, r *rand.Rand, _ int) {
		b.(*array.Date32Builder).Append(arrow.Date32(18_000 + r.IntN(2000)))
	}}
}

func timestamp(name string) field {
	return field{name, connector.Timestamp.WithDigits(6), func(b array.Builder, r *rand.Rand, _ int) {
		b.(*array.TimestampBuilder).Append(arrow.Timestamp((1_600_000_000 + r.Int64N(100_000_000)) * 1_000_000))
	}}
}

// words is a string of between least and most words.
func words(name string, from []string, least, most int) field {
	return field{name, connector.String, func(b array.Builder, r *rand.Rand, _ int) {
		picked := make([]string, least+r.IntN(most-least+1))
		for i := range picked {
			picked[i] = from[r.IntN(len(from))]
		}
		b.(*array.StringBuilder).Append(strings.Join(picked, " "))
	}}
}

// nullable gives a field a value in a share of the rows, and NULL in the others.
func nullable(share float64, f field) field {
	return field{f.name, f.typ, func(b array.Builder, r *rand.Rand, row int) {
		if r.Float64() < share {
			f.add(b, r, row)
		} else {
			b.AppendNull()
		}
	}}
}

func list(f field) field {
	return field{f.name, connector.Array(f.typ), func(b array.Builder, r *rand.Rand, row int) {
		b.(*array.ListBuilder).Append(true)
		for range r.IntN(7) {
			f.add(b.(*array.ListBuilder).ValueBuilder(), r, row)
		}
	}}
}

// repeated returns an id, followed by numbered copies of a group of fields.
func repeated(times int, group ...field) []field {
	fields := []field{serial()}
	for i := range times {
		for _, f := range group {
			fields = append(fields, field{fmt.Sprint(f.name, i), f.typ, f.add})
		}
	}
	return fields
}
