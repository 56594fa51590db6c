package chat

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	maxCompletions = 100
	promptsKept    = time.Minute
)

// A Completion is one way to go on with what has been typed.
type Completion struct {
	Line    string `json:"line"` // the whole new text up to the cursor
	Label   string `json:"label"`
	Summary string `json:"summary"`
}

// Complete lists the ways to finish a line's last word, if that is a command or an @FILE.
func (c *Chat) Complete(_ context.Context, line string) []Completion {
	start := strings.LastIndexAny(line, " \t\n") + 1
	if quoted := strings.LastIndex(line, `@"`); quoted >= 0 && !strings.Contains(line[quoted+2:], `"`) {
		start = quoted
	}
	if name, ok := strings.CutPrefix(line[start:], "@"); ok {
		return c.completeFile(line[:start], strings.TrimPrefix(name, `"`))
	}
	typed, ok := strings.CutPrefix(line, "/")
	if !ok {
		return nil
	}
	commands, before, slash := c.commands(), "/", "/"
	if start > 0 {
		for word := range strings.FieldsSeq(line[1:start]) {
			command, _ := named(commands, word)
			commands = command.Below
		}
		typed, before, slash = line[start:], line[:start], ""
	}
	var found []Completion
	for _, command := range commands {
		if strings.HasPrefix(strings.ToLower(command.Name), strings.ToLower(typed)) && !command.Hidden && len(found) < maxCompletions {
			found = append(found, Completion{Line: before + command.Name + " ", Label: slash + command.Name, Summary: brief(command.Summary, 100)})
		}
	}
	return found
}

func (c *Chat) completeFile(before, typed string) (found []Completion) {
	dir, start := filepath.Split(typed)
	entries, _ := os.ReadDir(c.locate(dir)) // a folder that cannot be read has nothing to offer
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(strings.ToLower(name), strings.ToLower(start)) || name[0] == '.' && start == "" || len(found) == maxCompletions {
			continue
		}
		open, end := "", " "
		if strings.ContainsAny(dir+name, " \t") {
			open, end = `"`, `" `
		}
		if info, err := os.Stat(c.locate(dir + name)); err == nil && info.IsDir() {
			name, end = name+"/", ""
		}
		found = append(found, Completion{Line: before + "@" + open + dir + name + end, Label: name})
	}
	return found
}

// listPrompts returns a function that lists the servers' prompts. It waits only
// a moment for them, since a key has been pressed; what comes later is there the next time.
func (c *Chat) listPrompts(ctx context.Context) func() []Command {
	var mu sync.Mutex
	var known []Command
	var asked time.Time
	refresh := func(done chan<- struct{}) {
		defer close(done)
		pool, err := c.assistant.Servers()
		if err != nil {
			return // the next message says so
		}
		ctx, cancel := context.WithTimeout(ctx, promptsKept)
		defer cancel()
		prompts, _ := pool.Prompts(ctx, "") // likewise
		var commands []Command
		for _, p := range prompts {
			_, usage := firstWord(p.Usage())
			commands = append(commands, Command{Name: p.Server + "/" + p.Name, Usage: usage, Summary: p.Description})
		}
		mu.Lock()
		defer mu.Unlock()
		known = commands
	}
	return func() []Command {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(asked) >= promptsKept {
			asked = time.Now()
			done := make(chan struct{})
			go refresh(done)
			mu.Unlock()
			select {
			case <-done:
			case <-time.After(100 * time.Millisecond):
			}
			mu.Lock()
		}
		return known
	}
}
