package scalar

import "bytes"

// StartsLikeCode reports whether b starts as codes and telephone numbers do: with a plus
// sign or a needless zero.
func StartsLikeCode(b []byte) bool {
	if len(b) < 2 {
		return false
	}
	i := 0 // This way the sign, which is random, costs no branch.
	if b[0] == '-' {
		i = 1
	}
	return b[0] == '+' || b[i] == '0' && i+1 < len(b) && b[i+1]-'0' <= 9
}

// IsLetteredCode reports whether b is like the code 12E3. Programs that write
// a capital E in a number add a point or a sign.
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
