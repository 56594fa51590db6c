package home

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const keptLogs = 30

var (
	logLevel     = Setting[slog.Level]{"STEWARD_LOG_LEVEL", "info", "What goes in the log files", level}
	consoleLevel = Setting[slog.Level]{"STEWARD_CONSOLE_LOG_LEVEL", "warning", "What is also shown on stderr", level}
)

// Settings describes this package's settings.
func Settings() []Info { return []Info{logLevel.Info(), consoleLevel.Info()} }

// Logger returns a logger that writes to the home's log files, and gives the
// records that a person should see to show, as one line each. Both are masked.
func (h *Home) Logger(show func(line string)) (*slog.Logger, error) {
	r := &Reader{Home: h}
	file := slog.NewTextHandler(&dailyFile{dir: h.Path("logs"), secrets: h.Secrets}, &slog.HandlerOptions{Level: logLevel.From(r)})
	console := &consoleHandler{level: consoleLevel.From(r), show: func(line string) { show(h.Secrets.Mask(line)) }}
	return slog.New(slog.NewMultiHandler(file.WithAttrs([]slog.Attr{slog.Int("pid", os.Getpid())}), console)), r.Err
}

// A dailyFile appends to a file named after the day. Nothing is ever renamed
// or held open, so any number of processes can share the folder.
type dailyFile struct {
	dir     string
	secrets *Secrets

	mu  sync.Mutex
	day string
}

func (d *dailyFile) Write(record []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	day := time.Now().Format(time.DateOnly)
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return 0, err
	}
	f, err := os.OpenFile(filepath.Join(d.dir, "steward-"+day+".log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if _, err := f.WriteString(d.secrets.Mask(string(record))); err != nil {
		return 0, err
	}
	if day != d.day {
		d.day = day
		return len(record), d.prune()
	}
	return len(record), nil
}

func (d *dailyFile) prune() error {
	entries, err := os.ReadDir(d.dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		_, err := time.Parse("steward-"+time.DateOnly+".log", e.Name())
		return err != nil
	})
	for _, old := range entries[:max(0, len(entries)-keptLogs)] {
		if err := os.Remove(filepath.Join(d.dir, old.Name())); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}

// A consoleHandler writes for people: the message and its error, as in
// "warning: MCP server desk did not start: no such file".
type consoleHandler struct {
	level slog.Level
	show  func(line string)
}

func (c *consoleHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= c.level }
func (c *consoleHandler) WithAttrs([]slog.Attr) slog.Handler               { return c }
func (c *consoleHandler) WithGroup(string) slog.Handler                    { return c }

func (c *consoleHandler) Handle(_ context.Context, record slog.Record) error {
	var line strings.Builder
	line.WriteString(strings.Replace(strings.ToLower(record.Level.String()), "warn", "warning", 1) + ": " + record.Message)
	for attr := range record.Attrs {
		if attr.Key == "error" {
			fmt.Fprintf(&line, ": %v", attr.Value)
		} else {
			fmt.Fprintf(&line, " (%s %v)", attr.Key, attr.Value)
		}
	}
	c.show(line.String())
	return nil
}
