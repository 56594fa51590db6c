package backup

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	if len(os.Args) > 1 && os.Args[1] == "desk" {
		testkit.Desk()
		return
	}
	os.Exit(m.Run())
}

// A world is a user with a scripted model and an embedding model, and any number of bots.
type world struct {
	t   *testing.T
	api *testkit.API
}

func newWorld(t *testing.T) world {
	w := world{t, testkit.NewAPI(t)}
	testkit.Isolate(t, w.api.Env())
	t.Setenv("STEWARD_HOME", "")
	t.Setenv(assistant.DatabaseURL.Name, "")
	t.Setenv("STEWARD_EMBEDDING_MODEL", topicModel(t))
	return w
}

type bot struct {
	world
	*home.Home
	a *assistant.Assistant
}

// bot returns a new one, whose database is at a URL unless that is "".
func (w world) bot(name, database string) *bot {
	b := &bot{world: w, Home: testkit.Must(home.Open(name))}
	if database != "" {
		testkit.Check(w.t, b.Save(w.t.Context(), map[string]string{assistant.DatabaseURL.Name: database}))
	}
	w.t.Cleanup(b.restart)
	return b
}

// restart stands for a new process.
func (b *bot) restart() {
	if b.a != nil {
		testkit.Check(b.t, b.a.Close())
	}
	b.a, b.Home = nil, testkit.Must(home.Open(b.Bot))
}

func (b *bot) open() *assistant.Assistant {
	if b.a == nil {
		b.a = testkit.Must(assistant.Open(b.t.Context(), b.Home, slog.New(slog.DiscardHandler)))
	}
	return b.a
}

func (b *bot) write(name, text string) { testkit.WriteFile(b.t, b.Path(name), text) }
func (b *bot) read(name string) string { return testkit.ReadFile(b.t, b.Path(name)) }

func (b *bot) report(name string) string {
	return filepath.Join(testkit.Must(reportsFolder(b.Home)), name)
}

func (b *bot) backup(o Options) Summary {
	b.t.Helper()
	s, err := Create(b.t.Context(), testkit.Must(home.Open(b.Bot)), b.t.TempDir(), o)
	testkit.Check(b.t, err)
	return s
}

func (b *bot) tryRestore(file string, o RestoreOptions) (Restored, error) {
	b.restart()
	defer b.restart()
	return Restore(b.t.Context(), b.Home, file, o)
}

func (b *bot) restore(file string, o RestoreOptions) Restored {
	b.t.Helper()
	r, err := b.tryRestore(file, o)
	testkit.Check(b.t, err)
	return r
}

func (b *bot) ask(ctx context.Context, inSession, text string, o session.Options) assistant.Outcome {
	o.Autonomy = "standard"
	return b.open().Ask(ctx, assistant.Message{Session: inSession, Text: text, Options: o}, nobody{})
}

type nobody struct{}

func (nobody) Begin(session.Run)          {}
func (nobody) Show(steward.Event)         {}
func (nobody) Step(assistant.Progress)    {}
func (nobody) Note(string)                {}
func (nobody) Prompter() session.Prompter { return nil }

// filesIn returns the contents of a folder's files, and the targets of its links, but for locks.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	testkit.Check(t, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, dir+"/"); {
		case err != nil, e.IsDir(), strings.HasSuffix(name, ".lock"):
		case e.Type().IsRegular():
			files[name] = testkit.ReadFile(t, path)
		default:
			files[name], err = os.Readlink(path)
		}
		return err
	}))
	return files
}

// A table is its columns, and its rows as JSON, sorted.
type table struct {
	Columns []string `json:"columns"`
	Rows    []string `json:"rows"`
}

// dump reads some columns of a table, or all, in a form that is the same for both databases.
func dump(t *testing.T, db *store.DB, name string, columns []string) table {
	t.Helper()
	all, rows, err := db.Browse(t.Context(), name, "", 0)
	testkit.Check(t, err)
	if columns == nil {
		columns = all
	}
	dumped := table{Columns: columns}
	for _, row := range rows {
		var values []any
		for _, column := range columns {
			i := slices.Index(all, column)
			if i < 0 {
				t.Fatalf("%s has lost its column %s", name, column)
			}
			if yes, ok := row[i].(bool); ok {
				row[i] = map[bool]int{true: 1}[yes]
			}
			values = append(values, row[i])
		}
		dumped.Rows = append(dumped.Rows, string(testkit.Must(json.Marshal(values))))
	}
	slices.Sort(dumped.Rows)
	return dumped
}

// dumpAll leaves out the tables that are derived from others.
func dumpAll(t *testing.T, db *store.DB) map[string]table {
	tables := map[string]table{}
	for _, size := range testkit.Must(db.Tables(t.Context())) {
		if !slices.ContainsFunc(assistant.Schemas(), func(s store.Schema) bool {
			return slices.ContainsFunc(s.Derived, func(prefix string) bool { return strings.HasPrefix(size.Name, prefix) })
		}) {
			tables[size.Name] = dump(t, db, size.Name, nil)
		}
	}
	return tables
}

// topicModel writes an embedding model to which a puppy is a dog, a van is a
// car, and other words mean nothing. The fixtures hold its vectors, so it must not change.
func topicModel(t *testing.T) string {
	const width = 8
	vocabulary := strings.Fields("[PAD] [UNK] [CLS] [SEP] dog puppy car van")
	type tensor struct {
		Type    string `json:"dtype"`
		Shape   []int  `json:"shape"`
		Offsets [2]int `json:"data_offsets"`
	}
	header, data := map[string]tensor{}, []byte{}
	add := func(name string, isOne func(row, column int) bool, shape ...int) {
		start, size := len(data), width
		if len(shape) == 2 {
			size *= shape[0]
		}
		for i := range size {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(map[bool]float32{true: 1}[isOne(i/width, i%width)]))
		}
		header[name] = tensor{"F32", shape, [2]int{start, len(data)}}
	}
	never, always := func(int, int) bool { return false }, func(int, int) bool { return true }
	add("embeddings.word_embeddings.weight", func(word, i int) bool { return word >= 4 && i == word/2 }, len(vocabulary), width)
	add("embeddings.position_embeddings.weight", never, 64, width)
	add("embeddings.token_type_embeddings.weight", never, 2, width)
	const layer = "encoder.layer.0."
	for name := range strings.FieldsSeq("attention.self.query attention.self.key attention.self.value attention.output.dense intermediate.dense output.dense") {
		add(layer+name+".weight", never, width, width)
		add(layer+name+".bias", never, width)
	}
	for _, name := range []string{"embeddings", layer + "attention.output", layer + "output"} {
		add(name+".LayerNorm.weight", always, width)
		add(name+".LayerNorm.bias", func(_, i int) bool { return name == layer+"output" && i == 0 }, width) // so that no vector is zero
	}
	text := testkit.Must(json.Marshal(header))
	dir := t.TempDir()
	testkit.WriteFile(t, dir+"/model.safetensors", string(slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, data)))
	testkit.WriteFile(t, dir+"/vocab.txt", strings.Join(vocabulary, "\n")+"\n")
	testkit.WriteFile(t, dir+"/1_Pooling/config.json", `{"pooling_mode_mean_tokens": true}`)
	testkit.WriteFile(t, dir+"/config.json", fmt.Sprintf(`{"model_type": "bert", "hidden_size": %d, "num_attention_heads": 1, "intermediate_size": %[1]d,
		"num_hidden_layers": 1, "max_position_embeddings": 64, "vocab_size": %d}`, width, len(vocabulary)))
	return dir
}
