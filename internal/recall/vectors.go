package recall

import (
	"context"
	"database/sql"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/store"
)

// A vector's record is its scale as a float32, then a byte for each dimension.
const scaleWidth = 4

func encodeVector(v []float32) []byte {
	values, scale := embedding.Quantize(v)
	record := binary.LittleEndian.AppendUint32(make([]byte, 0, scaleWidth+len(v)), math.Float32bits(scale))
	for _, value := range values {
		record = append(record, byte(value))
	}
	return record
}

// A vectorIndex compares a query with the vectors of one model.
type vectorIndex interface {
	// write is that of the shelf, which holds the vectors in either database.
	write(ctx context.Context, tx *sql.Tx, model string, records map[int][]byte) error
	// derive makes from the shelf whatever else the index stores.
	derive(ctx context.Context, tx *sql.Tx) error

	// refresh catches up with the database, and must come before the others.
	refresh(ctx context.Context, db *store.DB, model string) error
	empty() bool
	has(id int) bool
	// similarities returns the cosine of v to each of the first n documents, or
	// 0 for one without a vector. n is a multiple of blockSize.
	similarities(ctx context.Context, db *store.DB, v []float32, n int) ([]float32, error)
}

// A vectorSet is the [vectorIndex] for SQLite: this process's copy of the shelf.
type vectorSet struct {
	model    string
	revision int64
	blocks   []vectorBlock
}

type vectorBlock struct {
	scales [blockSize]float32 // 0 where there is no vector
	values []int8
}

func (*vectorSet) write(ctx context.Context, tx *sql.Tx, model string, records map[int][]byte) error {
	return vectorShelf.write(ctx, tx, model, records)
}

func (*vectorSet) derive(context.Context, *sql.Tx) error { return nil }

func (s *vectorSet) refresh(ctx context.Context, db *store.DB, model string) error {
	if s.model != model {
		*s = vectorSet{model: model}
	}
	return vectorShelf.read(ctx, db, &s.revision, func(b block) {
		s.blocks = extend(s.blocks, b.number+1)
		into := &s.blocks[b.number]
		if *into = (vectorBlock{}); b.format != model {
			return
		}
		into.values = make([]int8, 0, len(b.records)-blockSize*scaleWidth)
		for i := range blockSize {
			record := b.record(i)
			into.scales[i] = math.Float32frombits(binary.LittleEndian.Uint32(record))
			into.values = append(into.values, signed(record[scaleWidth:])...)
		}
	})
}

// signed views b as int8s, so that a vector is copied whole and not byte by byte.
func signed(b []byte) []int8 {
	return unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(b))), len(b))
}

func (s *vectorSet) has(id int) bool {
	return id/blockSize < len(s.blocks) && s.blocks[id/blockSize].scales[id%blockSize] != 0
}

func (s *vectorSet) empty() bool {
	return !slices.ContainsFunc(s.blocks, func(b vectorBlock) bool { return b.values != nil })
}

func (s *vectorSet) similarities(_ context.Context, _ *store.DB, v []float32, n int) ([]float32, error) {
	query, scale := embedding.Quantize(v)
	cosines := make([]float32, n)
	var dots [blockSize]int32
	for number := range min(len(s.blocks), n/blockSize) {
		b := &s.blocks[number]
		if len(b.values) != blockSize*len(query) {
			continue
		}
		embedding.Scores(dots[:], query, b.values)
		for i, dot := range dots {
			cosines[number*blockSize+i] = float32(dot) * scale * b.scales[i]
		}
	}
	return cosines, nil
}
