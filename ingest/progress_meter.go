package ingest

// A progressMeter reports to [Options.Progress] how many bytes have been read. It never goes backwards,
// even if a file is read again.
type progressMeter struct {
	callback    func(done, total int64)
	done, total int64
	read        map[*file]int64 // the furthest that each file has been read
}

// expect adds the sizes of files to the total.
func (m *progressMeter) expect(files []*file) {
	for _, f := range files {
		m.total += f.Size
	}
}

// advance records that the first done bytes of a file have been read.
func (m *progressMeter) advance(f *file, done int64) {
	if m.callback == nil || done <= m.read[f] {
		return
	} else if m.read == nil {
		m.read = map[*file]int64{}
	}
	m.done += done - m.read[f]
	m.read[f] = done
	m.callback(m.done, m.total)
}
