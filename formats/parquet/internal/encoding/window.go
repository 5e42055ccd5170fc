package encoding

import "github.com/berthdata/berth/internal/runtime/pool"

// A WindowDecoder decodes a page of which it keeps only some values at a time. It has the
// page opened anew for the next ones, and so trades time for memory.
type WindowDecoder struct {
	Width     int    // of each value, or 0 if they vary
	NumValues int    // in the page
	Buffer    []byte // for the values that are kept
	Reopen    func(use func(Decoder) error) error

	window          PlainDecoder
	next, windowEnd int // the values that are kept
}

// Fill keeps the next values, from a decoder at the start of the page.
func (w *WindowDecoder) Fill(page Decoder) error {
	values := NewValues(pool.Allocator, w.Width)
	defer values.Release()
	values.Reserve(len(w.Buffer)/max(w.Width, 16), len(w.Buffer))
	err := page.Skip(w.next)
	for err == nil {
		// Values may vary in size, so steps are short, and the last leaves a margin.
		size, step := values.PlainSize(0, values.Len), min(values.Len/32+1, w.NumValues-w.next-values.Len)
		if step == 0 || size > len(w.Buffer)*15/16 {
			w.window, w.windowEnd = PlainDecoder{Data: values.AppendPlain(w.Buffer[:0], 0, values.Len), Width: w.Width}, w.next+values.Len
			break
		}
		err = page.Read(values, step)
	}
	return err
}

// Read implements Decoder.
func (w *WindowDecoder) Read(out *Values, n int) error {
	if n > w.NumValues-w.next {
		return errTruncated
	}
	for n > 0 {
		if w.next >= w.windowEnd {
			if err := w.Reopen(w.Fill); err != nil {
				return err
			}
		}
		step := min(n, w.windowEnd-w.next)
		if err := w.window.Read(out, step); err != nil {
			return err
		}
		w.next, n = w.next+step, n-step
	}
	return nil
}

// Skip implements Decoder.
func (w *WindowDecoder) Skip(n int) error {
	if w.next += n; w.next >= w.windowEnd {
		return nil
	}
	return w.window.Skip(n)
}
