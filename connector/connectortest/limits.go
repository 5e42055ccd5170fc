package connectortest

import "github.com/berthdata/berth/connector"

const limitsRule = "A read that exceeds RunOptions.Limits must fail with ErrLimit, and must never be silently truncated. " +
	"A read that is exactly at a limit must succeed."

func testLimits(s suite) {
	s.runSeeded("Rows", people, func(f *fixture) {
		all, scan := initialPeople(), connector.Scan{Source: people}
		limitedTo := func(rows int) connector.Run {
			return f.read.beginWith(connector.RunOptions{Limits: connector.Limits{Rows: int64(rows)}})
		}
		wantEqual(f, "the rows when there are exactly Limits.Rows", sortedRows(f.read.rows(limitedTo(len(all)), scan)), all)
		_, err := readAll[row](f.Context(), limitedTo(len(all)-1), scan)
		wantError(f, "reading one row more than Limits.Rows", err, connector.ErrLimit)
		scan.Where = connector.Eq("id", 1)
		wantEqual(f, "the rows when a filter keeps them within Limits.Rows", f.read.rows(limitedTo(1), scan), all[:1])
	})
	s.runSeeded("Bytes", people, func(f *fixture) {
		run := f.read.beginWith(connector.RunOptions{Limits: connector.Limits{Bytes: 8}})
		_, err := readAll[row](f.Context(), run, connector.Scan{Source: people})
		wantError(f, "reading a table that is larger than Limits.Bytes", err, connector.ErrLimit)
	})
	s.runSeeded("Content", connector.Contents, func(f *fixture) {
		atLimit, overLimit := f.read.stat("docs/a.txt"), f.read.stat("docs/b.txt")
		run := f.read.beginWith(connector.RunOptions{Limits: connector.Limits{Bytes: atLimit.Size}})
		_, err := readContent(f.Context(), run, refOf(atLimit))
		must(f, "reading a file of exactly Limits.Bytes", err)
		_, err = readContent(f.Context(), run, refOf(overLimit))
		wantError(f, "reading a file that is one byte larger than Limits.Bytes", err, connector.ErrLimit)
	})
}
