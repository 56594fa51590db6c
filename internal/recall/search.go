package recall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Search returns the best matches, best first. It works on words alone while
// there is no model, and for documents that have no vector yet.
func (x *Index) Search(ctx context.Context, q Query) ([]Hit, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	hits, err := x.search(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("searching memory: %w", err)
	}
	return hits, nil
}

func (x *Index) search(ctx context.Context, q Query) ([]Hit, error) {
	if err := x.catalog.refresh(ctx, x.db); err != nil {
		return nil, err
	}
	pass, err := x.filter(ctx, q)
	if err != nil || !slices.Contains(pass, true) {
		return nil, err
	}
	k := cmp.Or(max(q.K, 0), 10) + q.Skip
	page := func(ids []int) []int { return ids[min(q.Skip, len(ids)):] }
	if strings.TrimSpace(q.Text) == "" && !q.OnlyRelevant {
		return x.hits(ctx, page(x.catalog.newest(pass, k)), nil, nil)
	}
	asked := parseQuestion(q.Text, x.catalog.speakers, cmp.Or(q.KnownAt, time.Now()))
	if q.OnlyRelevant && asked.vague {
		return nil, nil
	}
	r, err := x.gather(ctx, asked, pass)
	if err != nil {
		return nil, err
	}
	scores := r.scores()
	if q.OnlyRelevant {
		r.dropWeak(scores)
	}
	return x.hits(ctx, page(best(scores, k)), scores, r.cosines)
}

// filter reports which documents pass all the query's filters.
func (x *Index) filter(ctx context.Context, q Query) ([]bool, error) {
	pass := x.catalog.filter(q)
	for _, tag := range q.Tags {
		tagged, err := x.words.postings(ctx, x.db, tagTerm(tag), pass)
		if err != nil {
			return nil, err
		}
		clear(pass)
		for _, p := range tagged {
			pass[p.id] = true
		}
	}
	return pass, nil
}

// gather collects the evidence of words and of meaning, side by side.
func (x *Index) gather(ctx context.Context, asked question, pass []bool) (*ranking, error) {
	r := &ranking{catalog: &x.catalog, question: asked, pass: pass, vectors: x.vectors}
	compared := make(chan error, 1)
	go func() { compared <- x.compare(ctx, r) }()
	err := x.lookUp(ctx, r)
	if failure := <-compared; failure != nil && ctx.Err() == nil {
		x.log.WarnContext(ctx, "recalling by words alone", "error", failure)
	}
	return r, cmp.Or(err, ctx.Err())
}

func (x *Index) lookUp(ctx context.Context, r *ranking) error {
	for _, t := range r.terms {
		found, err := x.words.postings(ctx, x.db, t, r.pass)
		if err != nil {
			return err
		}
		r.matches = append(r.matches, found)
	}
	return nil
}

// compare gives r its cosines, if there are vectors to compare with.
func (x *Index) compare(ctx context.Context, r *ranking) error {
	model, err := x.encoder.id()
	if model == "" {
		return err
	}
	if err := x.vectors.refresh(ctx, x.db, model); err != nil || x.vectors.empty() {
		return err
	}
	vectors, err := x.encoder.embed(ctx, []string{r.topic})
	if err != nil {
		return err
	}
	r.cosines, err = x.vectors.similarities(ctx, x.db, vectors[0], len(r.pass))
	return err
}

// hits loads documents. The scores and cosines are by id, and may be nil.
func (x *Index) hits(ctx context.Context, ids []int, scores, cosines []float32) ([]Hit, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	docs, err := load(ctx, x.db, ids)
	if err != nil {
		return nil, err
	}
	at := func(values []float32, id int) float64 {
		if values == nil {
			return 0
		}
		return float64(values[id])
	}
	var hits []Hit
	for _, id := range ids {
		if doc, ok := docs[id]; ok {
			hits = append(hits, Hit{doc, at(scores, id), at(cosines, id)})
		}
	}
	return hits, nil
}

// best returns the ids of the k highest scores above zero. The newer wins a tie.
func best(scores []float32, k int) []int {
	var ids []int
	var bar float32
	trim := func() {
		slices.SortFunc(ids, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), b-a) })
		if len(ids) >= k {
			ids, bar = ids[:k], scores[ids[k-1]]
		}
	}
	for id, score := range slices.Backward(scores) {
		if score > bar {
			if ids = append(ids, id); len(ids)/2 >= k {
				trim()
			}
		}
	}
	trim()
	return ids
}
