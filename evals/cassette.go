package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
)

// A cassette is what a model replied in one case. It has no requests and no
// headers, so no credentials either.
type cassette struct {
	Recorded time.Time         `json:"recorded"`
	Inputs   inputs            `json:"inputs"`
	Replies  []steward.Message `json:"replies"`
	Stopped  string            `json:"stopped,omitempty"` // why the loop gave up on the model
}

// inputs are hashes of all that a model could see.
type inputs struct {
	Prompt   string `json:"prompt"`
	Declared string `json:"declared"`
	Findable string `json:"findable"`
	Request  string `json:"request"`
}

func (t trial) inputs() inputs {
	return inputs{digest(t.System), digestTools(t.Declared), digestTools(t.Findable), digest(fmt.Sprint(t.Message.Text(), t.Results))}
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func digestTools(tools []steward.Tool) string {
	var lines []string
	for _, tool := range tools {
		lines = append(lines, fmt.Sprintf("%s %q %s", tool.Name, tool.Description, tool.Schema))
	}
	slices.Sort(lines)
	return digest(strings.Join(lines, "\n"))
}

func (c cassette) write(dir, name string) error {
	data, err := json.MarshalIndent(c, "", "  ")
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	return userfile.Write(filepath.Join(dir, name+".json"), append(data, '\n'))
}

// replay judges a case's cassette, if that still says something of today's product.
func (t trial) replay(dir string) (verdict, cassette, error) {
	var tape cassette
	path := filepath.Join(dir, t.Name+".json")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return verdict{missing, "there is no " + path}, tape, nil
	}
	if err := userfile.ReadJSON(path, &tape); err != nil {
		return verdict{}, tape, err
	}
	if changed := t.changedSince(tape); len(changed) > 0 {
		return verdict{stale, "changed: " + strings.Join(changed, ", ") + "; record it again"}, tape, nil
	}
	if v := t.judge(tape); v.status != open {
		return v, tape, nil
	}
	return verdict{stale, "it ends before the case is decided; record it again"}, tape, nil
}

func (t trial) changedSince(tape cassette) (changed []string) {
	then, now := tape.Inputs, t.inputs()
	for _, part := range []struct {
		name    string
		differs bool
	}{
		{"the system prompt", then.Prompt != now.Prompt},
		{"the declared tools", then.Declared != now.Declared},
		{"the tools that can be found", then.Findable != now.Findable && t.sawCatalogue(tape)},
		{"the request or its results", then.Request != now.Request},
	} {
		if part.differs {
			changed = append(changed, part.name)
		}
	}
	return changed
}

// sawCatalogue says whether a model went beyond the declared tools.
func (t trial) sawCatalogue(tape cassette) bool {
	return slices.ContainsFunc(tape.Replies, func(reply steward.Message) bool {
		return slices.ContainsFunc(reply.Calls(), func(call steward.Call) bool {
			call, _ = meant(call)
			return call.Name == "find_tools" || !slices.ContainsFunc(t.Declared, func(tool steward.Tool) bool { return tool.Name == call.Name })
		})
	})
}
