// Recall measures how much of the evidence for LoCoMo's questions the memory's
// search finds. docs/recall.md has the method and the results.
//
//	go run ./bench/recall locomo10.json
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"

	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench/recall LOCOMO.json")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "recall:", err)
		os.Exit(1)
	}
}

func run(path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	samples, err := readSamples(path)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "recall")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Setenv("STEWARD_HOME", dir); err != nil {
		return err
	}
	h, err := home.Open("")
	if err != nil {
		return err
	}
	model, err := embedding.Locate(h)
	if err != nil {
		return err
	}
	var hybrid table
	if !model.Off() {
		if err := model.Download(ctx, nil); err != nil {
			return err
		}
		hybrid = table{}
	}
	words := table{}
	for i, s := range samples {
		if err := measure(ctx, h, h.Path(fmt.Sprint(i, ".db")), s, words, hybrid); err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	words.print("words alone")
	if hybrid != nil {
		hybrid.print("with embeddings")
	}
	return nil
}

// measure loads a sample into an empty memory and asks its questions: before
// embedding it and, unless hybrid is nil, after.
func measure(ctx context.Context, h *home.Home, path string, s sample, words, hybrid table) (err error) {
	turns, err := s.turns()
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, path, recall.Schema)
	if err != nil {
		return err
	}
	index := recall.New(h, db, slog.Default())
	defer func() { err = errors.Join(err, index.Close(), db.Close()) }()
	if err := db.Write(ctx, func(tx *sql.Tx) error { return index.Put(ctx, tx, turns...) }); err != nil {
		return err
	}
	if err := words.ask(ctx, index, s, turns); err != nil || hybrid == nil {
		return err
	}
	if err := index.Embed(ctx, nil); err != nil {
		return err
	}
	return hybrid.ask(ctx, index, s, turns)
}

var depths = [...]int{5, 10, 25}

// A table holds each question's recall at each depth, by group of questions.
type table map[string][][len(depths)]float64

func (t table) ask(ctx context.Context, index *recall.Index, s sample, turns []recall.Doc) error {
	for _, q := range s.Questions {
		evidence := q.evidence(turns)
		if categories[q.Category] == "" || len(evidence) == 0 {
			continue
		}
		hits, err := index.Search(ctx, recall.Query{Text: q.Text, K: slices.Max(depths[:])})
		if err != nil {
			return err
		}
		var found [len(depths)]float64
		for rank, hit := range hits {
			for i, depth := range depths {
				if rank < depth && evidence[hit.Ref] {
					found[i] += 100 / float64(len(evidence))
				}
			}
		}
		for _, group := range []string{"all", s.ID, categories[q.Category]} {
			t[group] = append(t[group], found)
		}
	}
	return nil
}

func (t table) print(title string) {
	fmt.Printf("\n%-16s questions", title)
	for _, depth := range depths {
		fmt.Printf("%6s", fmt.Sprint("@", depth))
	}
	for _, group := range slices.Sorted(maps.Keys(t)) {
		fmt.Printf("\n%-16s %9d", group, len(t[group]))
		for i := range depths {
			sum := 0.0
			for _, found := range t[group] {
				sum += found[i]
			}
			fmt.Printf("%6.1f", sum/float64(len(t[group])))
		}
	}
	fmt.Println()
}
