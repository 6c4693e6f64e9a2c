package ledger

const chunkSize = 1 << 13

// table is an array that grows in chunks, so that a long run never holds two
// copies of it. Its rows have no pointers, so the collector never scans them.
type table[Row any] struct{ chunks []*[chunkSize]Row }

// at returns a row for writing.
func (t *table[Row]) at(index int) *Row {
	chunk := index / chunkSize
	for len(t.chunks) <= chunk {
		t.chunks = append(t.chunks, nil)
	}
	if t.chunks[chunk] == nil {
		t.chunks[chunk] = new([chunkSize]Row)
	}
	return &t.chunks[chunk][index%chunkSize]
}

// get returns a copy of a row, which is zero if it was never written.
func (t *table[Row]) get(index int) (row Row) {
	if chunk := index / chunkSize; chunk < len(t.chunks) && t.chunks[chunk] != nil {
		return t.chunks[chunk][index%chunkSize]
	}
	return row
}
