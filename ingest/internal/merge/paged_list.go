package merge

// A pagedList grows without being copied. Copying a slice would double its memory for a while.
type pagedList[T any] struct {
	pages [][]T
	len   int
}

const pageLen = 1 << 14

func (p *pagedList[T]) at(i int32) *T { return &p.pages[i/pageLen][i%pageLen] }

func (p *pagedList[T]) add(value T) {
	if p.len%pageLen == 0 {
		p.pages = append(p.pages, make([]T, 0, min(p.len, pageLen)))
	}
	last := &p.pages[len(p.pages)-1]
	*last = append(*last, value)
	p.len++
}
