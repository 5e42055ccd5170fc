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
func (s *fileSet) orderRotatedLogs() {
	if len(s.cfg.Key) == 0 {
		return
	}
	reordered := false
	for _, indexes := range s.rotatedLogs() {
		generations := make([]*file, len(indexes))
		for i, index := range indexes {
			generations[i] = s.all[index]
		}
		slices.SortFunc(generations, compareGenerations)
		for i, index := range indexes {
			reordered = reordered || s.all[index] != generations[i]
			s.all[index] = generations[i]
		}
	}
	if reordered && s.cfg.Mode != Replace { // Replace ranks no stored rows, so the order of its files is enough.
		s.stampInOrder()
	}
}

// rotatedLogs returns, for each log, the indexes of its generations that the run is to load. Numbered
// files such as part.1.csv and part.2.csv are a log only if a file has or had the name part.csv.
func (s *fileSet) rotatedLogs() map[string][]int {
	liveNames := map[string]bool{}
	for _, f := range s.all {
		liveNames[f.Path] = true
		if f.previous != nil {
			for _, loaded := range f.previous.stamps() {
				liveNames[loaded.file] = true
			}
		}
	}
	logs := map[string][]int{}
	for i, f := range s.all {
		if !f.isArriving() {
			continue
		}
		if name := liveName(f.Path); liveNames[name] {
			logs[name] = append(logs[name], i)
		}
	}
	return logs
}

// compareGenerations orders the files of one log by their modification times, which renaming and
// compressing keep. Of two with the same time, the one with the higher number is the older.
func compareGenerations(a, b *file) int {
	return cmp.Or(
		a.Modified.Compare(b.Modified),
		cmp.Compare(generationNumber(b.Path), generationNumber(a.Path)),
		cmp.Compare(a.Path, b.Path),
	)
}

var generationDigits = regexp.MustCompile(`\.(\d+)\b`)

// generationNumber returns 2 for app.csv.2.gz and for app.2.csv, and -1 for app.csv.
func generationNumber(name string) int {
	matches := generationDigits.FindAllStringSubmatch(path.Base(name), -1)
	if matches == nil {
		return -1
	}
	number, _ := strconv.Atoi(matches[len(matches)-1][1]) // On overflow, Atoi returns the largest int.
	return number
}

// stampInOrder adjusts the load times of the arriving files by microseconds, so that their stamps
// sort in the order of the set.
func (s *fileSet) stampInOrder() {
	var previous stamp
	for _, f := range s.all {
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
