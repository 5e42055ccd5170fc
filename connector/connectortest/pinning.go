package connectortest

import (
	"errors"

	"github.com/berthdata/berth/connector"
)

const pinningRule = "Once a Run has pinned a source, it must return that version or fail with ErrChanged, and must never return newer data. " +
	"Begin pins the sources in RunOptions.Sources, or every table if that is nil. Any other source is pinned at its first use."

func testPinning(s suite) {
	s.runSeeded("AtBegin", people, func(f *fixture) {
		checkPinned(f, f.read.begin())
	})
	s.runSeeded("ByName", people, func(f *fixture) {
		checkPinned(f, f.read.beginWith(connector.RunOptions{Sources: []string{people}}))
	})
	s.runSeeded("AtFirstUse", people, func(f *fixture) {
		run := f.read.beginWith(connector.RunOptions{Sources: []string{}})
		f.read.rows(run, connector.Scan{Source: people})
		checkPinned(f, run)
	})
	s.runSeeded("Content", connector.Contents, func(f *fixture) {
		earlierRun := f.read.begin()
		ref := refOf(f.read.listFiles(earlierRun, targetFile)[0])
		f.otherConnection().write.interfere(connector.Files)
		for _, run := range []connector.Run{earlierRun, f.read.begin()} {
			content, err := readContent(f.Context(), run, ref)
			if err != nil {
				wantError(f, "opening a version that is gone", err, connector.ErrChanged)
			} else if want := initialState().files[targetFile]; content != want {
				f.Errorf("a reference to a version that was replaced must read as %q or fail with ErrChanged, but read as %q", want, content)
			}
		}
	})
}

// checkPinned changes the table people, which run has pinned, and checks that run does not see the change.
func checkPinned(f *fixture, run connector.Run) {
	versionBefore := f.read.version(people)
	f.otherConnection().write.interfere(people)
	rows, err := readAll[row](f.Context(), run, connector.Scan{Source: people})
	if !errors.Is(err, connector.ErrChanged) {
		must(f, "reading a pinned table, unless it fails with ErrChanged,", err)
		wantEqual(f, "the rows of a pinned table after another writer changed it", sortedRows(rows), initialPeople())
	}
	if f.read.version(people) == versionBefore {
		f.Errorf("Origin.Version must change when the rows do, but a new Run still gives %q", versionBefore)
	}
}
