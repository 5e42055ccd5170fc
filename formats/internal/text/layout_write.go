package text

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berthdata/berth/internal/text/scalar"
)

// timeLayouts has the equal of each directive in package time.
var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'b': "Jan", 'B': "January", 'd': "02", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "03", 'p': "PM", 'M': "04", 'S': "05", 'z': "-0700", '%': "%",
}

// write spells m by the layout, an instant as clocks in zone show it.
func (l *layout) write(m scalar.Moment, withClock bool, zone *time.Location) (text []byte) {
	t, steps := time.Unix(m.Seconds, int64(m.Nanos)).UTC(), l.steps
	if m.Zoned {
		t = t.In(cmp.Or(zone, time.UTC))
	}
	if withClock && !l.hasClock {
		if steps += " %H:%M:%S"; m.Nanos != 0 {
			steps += ".%f"
		}
		if m.Zoned {
			steps += "%z"
		}
	}
	for i := 0; i < len(steps); i++ {
		switch {
		case steps[i] != '%':
			text = append(text, steps[i])
		case steps[i+1] == 'f':
			text, i = fmt.Appendf(text, "%06d", m.Nanos/1000), i+1
		default:
			text, i = t.AppendFormat(text, timeLayouts[steps[i+1]]), i+1
		}
	}
	return text
}
