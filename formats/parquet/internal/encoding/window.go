package encoding

import "github.com/berthdata/berth/internal/runtime/pool"

// A WindowDecoder decodes a page while keeping only a window of its values in memory. When it runs
// out, it reopens the page and decodes the next window. This trades time for memory.
type WindowDecoder struct {
	Width     int    // of each value, or 0 if they vary
	NumValues int    // in the page
	Buffer    []byte // holds the window, in the plain encoding

	// Reopen must call use with a new decoder at the start of the page.
	Reopen func(use func(Decoder) error) error

	window          PlainDecoder
	next, windowEnd int // the range of the page's values that is left in the window
}

// Fill loads the window with the next values, from a decoder that is at the start of the page.
func (w *WindowDecoder) Fill(page Decoder) error {
	values := NewValues(pool.Allocator, w.Width)
	defer values.Release()
	const assumedWidth = 16 // only for the first reservation; the buffers grow if values are shorter
	values.Reserve(len(w.Buffer)/max(w.Width, assumedWidth), len(w.Buffer))
	err := page.Skip(w.next)
	for err == nil {
		// Values may vary in size, so each step adds only 1/32 to the values so far, and the
		// last step starts while 1/16 of the buffer is still free.
		size := values.PlainSize(0, values.Len)
		step := min(values.Len/32+1, w.NumValues-w.next-values.Len)
		if step == 0 || size > len(w.Buffer)*15/16 {
			w.window = PlainDecoder{Data: values.AppendPlain(w.Buffer[:0], 0, values.Len), Width: w.Width}
			w.windowEnd = w.next + values.Len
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
