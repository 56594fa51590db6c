package action

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

const archiveName = "event-schedules-archive.jsonl"

// Archived names a one-time action that is over.
type Archived struct {
	Key    string
	Reason string // completed, failed or expired
}

// Archive moves one-time actions to the archive, and returns how many the file
// still had. The archive is written first, and never takes an action twice, so
// a move that a crash cut short is completed by asking for it again.
func (b *Book) Archive(ctx context.Context, now time.Time, over []Archived) (moved int, err error) {
	reasons := map[string]string{}
	for _, a := range over {
		reasons[a.Key] = a.Reason
	}
	leaves := func(e entry) bool { return e.err == nil && e.action.once() && reasons[e.action.Key()] != "" }
	err = b.edit(ctx, func(d *document) error {
		if !slices.ContainsFunc(d.entries, leaves) {
			return errUnchanged
		}
		var lines []Written
		for _, e := range d.entries {
			if leaves(e) {
				lines = append(lines, Written{e.action, e.archiveLine(now, reasons[e.action.Key()])})
			}
		}
		d.entries, moved = slices.DeleteFunc(d.entries, leaves), len(lines)
		_, err := b.extendArchive(lines)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("archiving one-time actions: %w", err)
	}
	return moved, nil
}

func (e entry) archiveLine(now time.Time, reason string) json.RawMessage {
	o := e.members()
	if reason == "completed" || reason == "failed" {
		o.set("status", reason)
	}
	o.set("archived_at", now.Format(time.RFC3339))
	o.set("archive_reason", reason)
	return encode(o)
}

// extendArchive appends the actions that the archive lacks, and returns how
// many those were. The caller holds the book's lock.
func (b *Book) extendArchive(over []Written) (added int, err error) {
	archived := map[[2]string]bool{}
	torn, err := b.readArchive(func(a Action) { archived[[2]string{a.Key(), a.Prompt}] = true })
	if err != nil {
		return 0, err
	}
	var lines []byte
	if torn {
		lines = []byte("\n")
	}
	for _, w := range over {
		if id := [2]string{w.Key(), w.Prompt}; !archived[id] {
			lines, archived[id] = append(append(lines, w.raw...), '\n'), true
			added++
		}
	}
	if added == 0 {
		return 0, nil
	}
	return added, appendSynced(b.Home.Path(archiveName), lines)
}

// readArchive calls visit for each action, and says whether the last line lacks its end.
func (b *Book) readArchive(visit func(Action)) (torn bool, err error) {
	f, err := os.Open(b.Home.Path(archiveName))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadBytes('\n')
		if a, invalid := Parse(line); invalid == nil {
			visit(a)
		}
		if errors.Is(err, io.EOF) {
			return len(line) > 0, nil
		} else if err != nil {
			return false, err
		}
	}
}

func appendSynced(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}
