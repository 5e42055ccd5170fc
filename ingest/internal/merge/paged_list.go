package merge

// A pagedList grows without being copied. Copying a slice would double its memory for a while.
type pagedList[T any] struct {
	pages [][]T
	len   int
}

const pageLen = 1 << 14 // a power of two, so that indexing needs no division

func (p *pagedList[T]) at(i int32) *T { return &p.pages[i/pageLen][i%pageLen] }

func (p *pagedList[T]) add(value T) {
	if p.len%pageLen == 0 {
		// The first page starts with no capacity and grows, so that a short list stays small.
		p.pages = append(p.pages, make([]T, 0, min(p.len, pageLen)))
	}
	last := &p.pages[len(p.pages)-1]
	*last = append(*last, value)
	p.len++
}
