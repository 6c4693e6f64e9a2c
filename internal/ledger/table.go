package ledger

import "iter"

const chunkSize = 1 << 10

// table is an array that grows in chunks, so that a long run never holds two
// copies of it. Its rows have no pointers, so the collector never scans them.
type table[Row any] struct {
	chunks []*[chunkSize]Row
	used   int // chunks that are not nil
}

// at returns a row for writing.
func (t *table[Row]) at(index int) *Row {
	chunk := index / chunkSize
	if chunk >= len(t.chunks) || t.chunks[chunk] == nil {
		t.grow(chunk)
	}
	return &t.chunks[chunk][index%chunkSize]
}

func (t *table[Row]) grow(chunk int) {
	t.chunks = append(t.chunks, make([]*[chunkSize]Row, max(chunk+1-len(t.chunks), 0))...)
	t.chunks[chunk] = new([chunkSize]Row)
	t.used++
}

// get returns a copy of a row, which is zero if it was never written.
func (t *table[Row]) get(index int) (row Row) {
	if chunk := index / chunkSize; chunk < len(t.chunks) && t.chunks[chunk] != nil {
		return t.chunks[chunk][index%chunkSize]
	}
	return row
}

// all yields the rows of every chunk that was written to.
func (t *table[Row]) all() iter.Seq2[int, *Row] {
	return func(yield func(int, *Row) bool) {
		for number, chunk := range t.chunks {
			for i := 0; chunk != nil && i < chunkSize; i++ {
				if !yield(number*chunkSize+i, &chunk[i]) {
					return
				}
			}
		}
	}
}
