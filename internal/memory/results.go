package memory

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/home"
)

var saveResults = home.Setting[bool]{
	Name: "STEWARD_SAVE_TOOL_RESULTS", Default: "false", Kind: home.Switch,
	Help: "Keep the results of tools in memory, where only a search for their type finds them",
}

// Settings describes this package's settings.
func Settings() []home.Info { return []home.Info{saveResults.Info()} }

// SavesToolResults says whether the user wants [Memory.SaveToolResult] to be called.
func (m *Memory) SavesToolResults() (bool, error) { return saveResults.Get(m.Home) }

// SetSavesToolResults saves the setting behind [Memory.SavesToolResults].
func (m *Memory) SetSavesToolResults(ctx context.Context, on bool) error {
	return m.Home.Save(ctx, map[string]string{saveResults.Name: strconv.FormatBool(on)})
}

// SaveToolResult keeps what a call returned. The same call later supersedes it,
// so its history shows how the answer changed.
func (m *Memory) SaveToolResult(ctx context.Context, tool string, arguments []byte, result string, s Source) error {
	const maxArguments, maxResult = 1000, 10_000 // bytes; the session's log has the rest
	call := m.clean(canonical(arguments))
	s.Tool = tool
	_, err := m.Add(ctx, Fact{
		Type: ToolResult, Key: tool + ":" + digest(call)[:8], Source: s,
		Text: tool + " " + clip.To(call, maxArguments) + "\n" + clip.To(m.clean(result), maxResult),
	})
	return err
}

// canonical returns JSON with its keys in order, and anything else as it is.
func canonical(data []byte) string {
	var fields map[string]json.RawMessage
	var out strings.Builder
	if json.Unmarshal(data, &fields) != nil || newEncoder(&out).Encode(fields) != nil {
		return string(data)
	}
	return strings.TrimSpace(out.String())
}
