package csv

// NotKept describes the punctuation of a file that [Format.Write] cannot reproduce.
func (s syntax) NotKept() []string {
	if s.spaced {
		return []string{"the space after each separator is left out"}
	}
	return nil
}
