package iceberg

import "testing"

func TestCountRowsTakesDeleteFilesIntoAccount(t *testing.T) {
	m := newFixture(t)
	wantCount := func(want int64) {
		t.Helper()
		if got, err := m.table().CountRows(m.Context()); got != want || err != nil {
			t.Errorf("got %d, %v; want %d", got, err, want)
		}
	}
	m.create(m.rows(fields("id", "long"), `{"id":10},{"id":20},{"id":null},{"id":30},{"id":40},{"id":50}`))
	wantCount(6)
	m.deletePositions(0, 3)
	m.deletePositions(0, 3, 4)
	wantCount(4)
	m.deleteEqual(0, `{"id":40},{"id":50},{"id":60}`, 1)
	wantCount(3)

	m.append(`{"id":50},{"id":60}`)
	delete(m.files, m.pathOf(m.plan().tasks[1].FilePath())) // No delete applies to this file, so it must not be opened.
	wantCount(5)
}
