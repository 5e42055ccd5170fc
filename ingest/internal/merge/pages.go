package merge

// pages is a list that grows without being copied, which would double its memory for a while.
type pages[T any] struct {
	all [][]T
	len int
}

const pageLen = 1 << 14

func (p *pages[T]) at(i int32) *T { return &p.all[i/pageLen][i%pageLen] }

func (p *pages[T]) add(value T) {
	if p.len%pageLen == 0 {
		p.all = append(p.all, make([]T, 0, min(p.len, pageLen)))
	}
	last := &p.all[len(p.all)-1]
	*last, p.len = append(*last, value), p.len+1
}
