package main

import (
	"bytes"
	"context"
	"database/sql"
	_ "embed" // for the statements
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
)

const actions = 20 // as in runs.sql

//go:embed runs.sql
var runsSQL string

// seed gives a home a year's work: n runs, n facts, and reports.
func seed(ctx context.Context, a *assistant.Assistant, n int) error {
	for i := range actions {
		parsed, err := action.Parse(json.RawMessage(fmt.Sprintf(`{"name": "action-%d", "prompt": "Check the queue", "trigger": {"type": "cron", "expr": "%[1]d 9 * * *"}}`, i)))
		if err == nil {
			_, _, err = a.Actions.Add(ctx, parsed)
		}
		if err != nil {
			return err
		}
	}
	err := a.DB.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, strings.ReplaceAll(runsSQL, "$runs", fmt.Sprint(n)))
		return err
	})
	if err != nil {
		return err
	}
	if _, err := a.Memory.Import(ctx, "facts", facts(n)); err != nil {
		return err
	}
	return writeReports(a.Home.Path("reports"), n)
}

// facts returns n facts as lines to import. One in five has a link, and one in
// twenty a second version; fact-0 has a thousandth of n in versions, and a hundredth in links.
func facts(n int) *bytes.Buffer {
	var lines bytes.Buffer
	types := []string{"project_context", "lesson_learned", "user_preference", "decision_rationale"}
	common := strings.Fields("deploy checkout queue ticket review database office meeting budget release")
	random := rand.New(rand.NewPCG(1, 1))
	rare := rand.NewZipf(random, 1.1, 10, 30_000)
	fact := func(i, age int) {
		fmt.Fprintf(&lines, `{"type": %q, "key": "fact-%d", "valid_from": %q, "text": "%s`,
			types[i%4], i, time.Now().Add(-time.Duration(age)*time.Minute).Format(time.RFC3339), common[random.IntN(len(common))])
		for range 14 {
			fmt.Fprint(&lines, " word", rare.Uint64())
		}
		lines.WriteString("\"}\n")
	}
	link := func(from, to int) {
		fmt.Fprintf(&lines, `{"from": "%s:fact-%d", "relation": "relates_to", "to": "%s:fact-%d"}`+"\n", types[from%4], from, types[to%4], to)
	}
	for i := range n {
		switch fact(i, 5*(n-i)); {
		case i%1000 == 999:
			fact(0, 5*(n-i))
		case i%100 == 50:
			link(i, 0)
		case i%20 == 1:
			fact(i, n-i)
		case i%5 == 2:
			link(i, random.IntN(i))
		}
	}
	return &lines
}

func writeReports(dir string, rows int) error {
	table, records := []byte("run,status,summary\n"), []byte{}
	for i := range rows {
		table = fmt.Appendf(table, "r%d,done,Nothing new in the queue\n", i)
		records = fmt.Appendf(records, `{"run": "r%d", "status": "done", "summary": "Nothing new in the queue"}`+"\n", i)
	}
	errs := []error{userfile.Write(filepath.Join(dir, "runs.csv"), table), userfile.Write(filepath.Join(dir, "runs.jsonl"), records)}
	notes := bytes.Repeat([]byte("## A day\n\nThree deploys, and **no incidents**.\n\n- Renew the certificate\n- Raise `max_connections`\n\n"), 365)
	for i := range 365 {
		errs = append(errs, userfile.Write(filepath.Join(dir, fmt.Sprintf("notes-%d.md", i)), notes))
	}
	return errors.Join(errs...)
}
