package encoding

import "github.com/berthdata/berth/internal/runtime/pool"

// A Window decodes a page of which it keeps only some values at a time. It has the
// page opened anew for the next ones, and so trades time for memory.
type Window struct {
	Width  int    // of each value, or 0 if they vary
	Values int    // in the page
	Room   []byte // for the values that are kept
	Reopen func(use func(Decoder) error) error

	kept     Plain
	next, to int // the values that are kept
}

// Fill keeps the next values, from a decoder at the start of the page.
func (w *Window) Fill(page Decoder) error {
	values := NewValues(pool.Allocator, w.Width)
	defer values.Release()
	values.Reserve(len(w.Room)/max(w.Width, 16), len(w.Room))
	err := page.Skip(w.next)
	for err == nil {
		// Values may vary in size, so steps are short, and the last leaves a margin.
		size, step := values.PlainSize(0, values.Len), min(values.Len/32+1, w.Values-w.next-values.Len)
		if step == 0 || size > len(w.Room)*15/16 {
			w.kept, w.to = Plain{Data: values.AppendPlain(w.Room[:0], 0, values.Len), Width: w.Width}, w.next+values.Len
			break
		}
		err = page.Read(values, step)
	}
	return err
}

// Read implements Decoder.
func (w *Window) Read(out *Values, n int) error {
	if n > w.Values-w.next {
		return errShort
	}
	for n > 0 {
		if w.next >= w.to {
			if err := w.Reopen(w.Fill); err != nil {
				return err
			}
		}
		step := min(n, w.to-w.next)
		if err := w.kept.Read(out, step); err != nil {
			return err
		}
		w.next, n = w.next+step, n-step
	}
	return nil
}

// Skip implements Decoder.
func (w *Window) Skip(n int) error {
	if w.next += n; w.next >= w.to {
		return nil
	}
	return w.kept.Skip(n)
}
