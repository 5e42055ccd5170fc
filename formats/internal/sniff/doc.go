// Package sniff finds the table within a CSV file or a spreadsheet.
//
// Exported files often have more than a table in them: a title or comments above the header, and
// totals, footnotes or a second table below the rows. This package recognizes those by
// heuristics, at three points:
//
//   - When a file is opened, [FindTable] chooses the header among its first records.
//   - When a row cannot be read, [AdviseOnBadRow] looks at the records around it, to say whether
//     it is really a footer or another header.
//   - During a read, a [Monitor] watches for totals and headers that happen to parse as rows.
//
// Only FindTable changes what is read, and it adds a note whenever it skips text or makes a
// choice that could be wrong. The other two only give advice. Nothing below the header is ever
// left out unless the user sets skip_footer.
package sniff
