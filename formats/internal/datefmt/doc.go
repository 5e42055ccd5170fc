// Package datefmt parses and formats dates and times under the options date_format and timezone.
//
// A [Layout] is a compiled date_format: one strftime format, or a list of them. A [Format]
// combines a layout with a time zone, and is what a column is read and written with. It tries
// the layout first and then ISO 8601, which is always accepted because it has only one meaning.
//
// In general a layout is interpreted one directive at a time. The common numeric layouts, such
// as %d.%m.%Y, also have a [Fixed] form, which finds each digit at a known offset and is much faster.
//
// A value is formatted only if parsing the result gives the same value back.
package datefmt
