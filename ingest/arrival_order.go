package ingest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// In a load with a key, the order in which rows arrived decides which of them counts. The
// rows of one run are ordered by their paths, which is wrong for a rotated log: app.csv.1
// sorts after app.csv, and is the older of the two. This file corrects that.

// orderRotatedLogs puts the generations of each rotated log in the order in which they were written.
func (t *table) orderRotatedLogs() {
	if len(t.Key) == 0 {
		return
	}
	reordered := false
	for _, indexes := range t.rotatedLogs() {
		generations := make([]*file, len(indexes))
		for i, index := range indexes {
			generations[i] = t.files[index]
		}
		slices.SortFunc(generations, compareGenerations)
		for i, index := range indexes {
			reordered = reordered || t.files[index] != generations[i]
			t.files[index] = generations[i]
		}
	}
	if reordered && t.Mode != Replace { // Replace ranks no stored rows, so the order of its files is enough.
		t.stampInOrder()
	}
}

// rotatedLogs returns, for each log, the indexes of its generations that the run is to load. Numbered
// files such as part.1.csv and part.2.csv are a log only if a file has or had the name part.csv.
func (t *table) rotatedLogs() map[string][]int {
	liveNames := map[string]bool{}
	for _, f := range t.files {
		liveNames[f.Path] = true
		if f.earlier != nil {
			for _, s := range f.earlier.stamps() {
				liveNames[s.file] = true
			}
		}
	}
	logs := map[string][]int{}
	for i, f := range t.files {
		if !f.isArriving() {
			continue
		}
		if name := liveName(f.Path); liveNames[name] {
			logs[name] = append(logs[name], i)
		}
	}
	return logs
}

// isArriving reports whether the run is to read a file at the path where it arrived.
func (f *file) isArriving() bool { return f.Status == "" && f.Class != Deleted && f.Path == f.origin }

// compareGenerations orders the files of one log by their modification times, which renaming and
// compressing keep. Of two with the same time, the one with the higher number is the older.
func compareGenerations(a, b *file) int {
	return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(generationNumber(b.Path), generationNumber(a.Path)), cmp.Compare(a.Path, b.Path))
}

var generationDigits = regexp.MustCompile(`\.(\d+)\b`)

// generationNumber returns 2 for app.csv.2.gz and for app.2.csv, and -1 for app.csv.
func generationNumber(name string) int {
	matches := generationDigits.FindAllStringSubmatch(path.Base(name), -1)
	if matches == nil {
		return -1
	}
	number, _ := strconv.Atoi(matches[len(matches)-1][1]) // One that is too large becomes the largest.
	return number
}

// stampInOrder makes the stamps of the arriving files sort as the files stand in the run.
func (t *table) stampInOrder() {
	var previous stamp
	for _, f := range t.files {
		if f.isArriving() {
			previous = stamp{f.Path, f.loadedAt.UnixMicro()}.after(previous)
			f.loadedAt = time.UnixMicro(previous.loadedAt).UTC()
		}
	}
}

// compare orders stamps as the rows of a key are ordered: by load time, and then by path.
func (s stamp) compare(other stamp) int {
	return cmp.Or(cmp.Compare(s.loadedAt, other.loadedAt), cmp.Compare(s.file, other.file))
}

// after returns s with its load time raised as little as it takes to sort after previous.
func (s stamp) after(previous stamp) stamp {
	s.loadedAt = max(s.loadedAt, previous.loadedAt)
	if s.compare(previous) <= 0 {
		s.loadedAt++
	}
	return s
}
