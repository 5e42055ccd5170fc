package journal

// endAttachments durably ends the attachments of the paths whose files some applied items have
// removed, moved away, or replaced without a new attachment. Another file that later appears at
// such a path is then not taken for an edited version of the old one.
func (j *Journal) endAttachments(items []*item) error {
	if j.opts.AttachmentOf == nil {
		return nil
	}
	mayExist := func(string) (bool, error) { return true, nil }
	if len(items) > bulk { // One listing spares a look at each name.
		mayExist = j.Attachments()
	}
	for _, it := range items {
		for _, path := range it.detachedPaths() {
			name := j.opts.AttachmentOf(path)
			exists, err := mayExist(name)
			if exists && !it.attaches(name) {
				err = j.endAttachment(name)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// detachedPaths lists the paths at which an applied item has left another file, or none.
func (it *item) detachedPaths() (paths []string) {
	if it.Stays || it.Table != nil {
		return nil
	}
	for _, path := range []name{it.From, it.To} {
		if path != "" {
			paths = append(paths, string(path))
		}
	}
	return paths
}

func (it *item) attaches(name string) bool {
	for _, a := range it.Attach {
		if a.Name == name {
			return true
		}
	}
	return false
}

func (j *Journal) endAttachment(name string) error {
	s, err := j.readAttachments(name)
	if err != nil || !s.Damaged && (s.Ended || len(s.Accepted) == 0) {
		return err
	}
	return j.writeAttachments(name, attachments{Accepted: s.Accepted, Ended: true})
}
