package ingest

import (
	"cmp"
	"time"
)

// A window is the range of times of the files that a run looks at. It includes start and excludes end.
// A zero time means no limit on that side.
type window struct{ start, end time.Time }

// contains judges a file by the date in its path, or by its modification time if it has no date.
func (w window) contains(date, modified time.Time) bool {
	at := cmp.Or(date, modified)
	isAfterStart := w.start.IsZero() || !at.Before(w.start)
	isBeforeEnd := w.end.IsZero() || at.Before(w.end)
	return isAfterStart && isBeforeEnd
}

func (o Options) window(s *spec) (w window, err error) {
	day := func(t time.Time, daysLater int) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day()+daysLater, 0, 0, 0, 0, time.UTC)
	}
	if !o.Since.IsZero() {
		w.start = day(o.Since, 0)
	}
	if !o.Until.IsZero() {
		w.end = day(o.Until, 1)
	}
	switch {
	case o.FullRefresh && w != window{}:
		return w, invalid("a full refresh reads all the files, and takes no dates")
	case !w.end.IsZero() && !w.start.Before(w.end):
		return w, invalid("the range of dates ends before it starts")
	case w == window{} && s.LookbackDays > 0 && (!o.FullRefresh || s.Mode == Replace):
		w.start = day(o.now().UTC(), -s.LookbackDays)
	}
	return w, nil
}
