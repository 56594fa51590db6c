package notify

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"os"

	"github.com/steward/steward/internal/store"
)

const fileName = "notifications.jsonl"

type fileLine struct {
	Timestamp string `json:"timestamp"`
	Level     Level  `json:"level"`
	Title     string `json:"title"`
	Message   string `json:"message"`
	Action    string `json:"action_id"`
	PID       int    `json:"pid"`
	Run       string `json:"run,omitempty"`
	Link      string `json:"link,omitempty"`
	ID        string `json:"id"` // last, so that only a whole line ends in it
}

// sendFile appends a line, unless an attempt that was never recorded has done
// so. It holds the delivery's row meanwhile, so that two attempts take turns.
func (o *Outbox) sendFile(ctx context.Context, l letter) error {
	line := encode(fileLine{
		l.Time.Local().Format("2006-01-02T15:04:05.000000"), l.Level, l.Title, l.Message, l.Action, os.Getpid(), l.Run, l.Link, l.id,
	})
	return o.DB.Write(ctx, func(tx *sql.Tx) error {
		attempts, err := store.First(ctx, tx, store.Column[int],
			`UPDATE notification_deliveries SET attempts = attempts WHERE seq = $1 AND channel = $2 RETURNING attempts`, l.Seq, File)
		if err != nil && !errors.Is(err, sql.ErrNoRows) { // a test's sample has no row
			return err
		}
		f, err := os.OpenFile(o.Home.Path(fileName), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		defer f.Close()
		if attempts > 1 {
			if written, err := hasLine(f, l.id); written || err != nil {
				return err
			}
		}
		return appendLine(f, line)
	})
}

func hasLine(r io.Reader, id string) (bool, error) {
	ending, lines := []byte(`"id":"`+id+`"}`), bufio.NewReader(r)
	for {
		line, err := lines.ReadBytes('\n')
		switch {
		case bytes.HasSuffix(bytes.TrimSpace(line), ending):
			return true, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
	}
}

// appendLine first ends a line that a full disk or an editor has left open.
func appendLine(f *os.File, line []byte) error {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size > 0 {
		var last [1]byte
		if _, err := f.ReadAt(last[:], size-1); err != nil {
			return err
		}
		if last[0] != '\n' {
			line = append([]byte{'\n'}, line...)
		}
	}
	if _, err := f.Write(line); err != nil {
		return err
	}
	return f.Sync()
}
