package recall

import (
	"context"
	"database/sql"
	"slices"
)

// embedBatch is how many vectors one transaction stores.
const embedBatch = 32

// Embed fills in missing vectors, newest first, and replaces those of another
// model. Cancelling it loses one small batch. It does nothing if the model is
// off or not downloaded. Progress may be nil.
func (x *Index) Embed(ctx context.Context, progress func(done, total int)) error {
	model, err := x.encoder.id()
	if model == "" {
		return err
	}
	_, missing, err := x.survey(ctx, model)
	if err != nil {
		return err
	}
	done := 0
	for ids := range slices.Chunk(missing, embedBatch) {
		if err := x.embed(ctx, model, ids); err != nil {
			return err
		}
		if done += len(ids); progress != nil {
			progress(done, len(missing))
		}
	}
	return nil
}

func (x *Index) embed(ctx context.Context, model string, ids []int) error {
	docs, err := load(ctx, x.db, ids)
	if err != nil {
		return err
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = docs[id].Text
	}
	vectors, err := x.encoder.embed(ctx, texts)
	if err != nil {
		return err
	}
	return x.db.Write(ctx, func(tx *sql.Tx) error {
		// A document may have been changed or erased while the model worked.
		docs, err := load(ctx, tx, ids)
		if err != nil {
			return err
		}
		records := map[int][]byte{}
		for i, id := range ids {
			if doc, ok := docs[id]; ok && !doc.OnRequest && doc.Text == texts[i] {
				records[id] = encodeVector(vectors[i])
			}
		}
		return x.vectors.write(ctx, tx, model, records)
	})
}

// Coverage counts the documents that should have a vector, and those that
// have one from the model in use.
func (x *Index) Coverage(ctx context.Context) (docs, embedded int, err error) {
	model, err := x.encoder.id()
	if err != nil {
		return 0, 0, err
	}
	docs, missing, err := x.survey(ctx, model)
	return docs, docs - len(missing), err
}

// survey counts the documents that should have a vector, and lists those that
// lack one, newest first.
func (x *Index) survey(ctx context.Context, model string) (docs int, missing []int, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.catalog.refresh(ctx, x.db); err != nil {
		return 0, nil, err
	}
	if err := x.vectors.refresh(ctx, x.db, model); err != nil {
		return 0, nil, err
	}
	for id, card := range slices.Backward(x.catalog.cards) {
		if !card.embeddable() {
			continue
		}
		if docs++; !x.vectors.has(id) {
			missing = append(missing, id)
		}
	}
	return docs, missing, nil
}
