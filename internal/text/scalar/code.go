package scalar

import "bytes"

// StartsLikeCode reports whether b starts as codes and telephone numbers do: with a plus
// sign, or with a leading zero as in 007.
func StartsLikeCode(b []byte) bool {
	if len(b) < 2 {
		return false
	}
	first := 0 // The index of the first digit. The compiler sets it without a branch.
	if b[0] == '-' {
		first = 1
	}
	return b[0] == '+' || (b[first] == '0' && first+1 < len(b) && b[first+1]-'0' <= 9)
}

// IsLetteredCode reports whether b is digits around a capital E, such as 12E3. That is more likely
// a code than a number, because programs that write such numbers add a point or a sign.
func IsLetteredCode(b []byte) bool {
	before, after, found := bytes.Cut(b, []byte("E"))
	return found && len(before) > 0 && onlyDigits(before) && onlyDigits(after)
}

func onlyDigits(b []byte) bool {
	for _, c := range b {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}
