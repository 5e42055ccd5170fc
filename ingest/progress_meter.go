package ingest

// A meter tells [Options.Progress] of the bytes that have been read. It does not
// go back for a file that is read again.
type progressMeter struct {
	callback    func(done, total int64)
	done, total int64
	read        map[*file]int64
}

func (m *progressMeter) expect(files []*file) {
	for _, f := range files {
		m.total += f.Size
	}
}

func (m *progressMeter) advance(f *file, done int64) {
	if m.callback == nil || done <= m.read[f] {
		return
	} else if m.read == nil {
		m.read = map[*file]int64{}
	}
	m.done, m.read[f] = m.done+done-m.read[f], done
	m.callback(m.done, m.total)
}
