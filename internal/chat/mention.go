package chat

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

const maxMentions = 20

var mention = lazy.Regexp(`(?:^|\s)@(?:"([^"\n]+)"|(\S+))`)

// mentions reads the files that a text names as @FILE. Any other word with an @, such as a person's handle, is only text.
func (c *Chat) mentions(ctx context.Context, text string, face Face) (attachments []assistant.Attachment, _ error) {
	for _, match := range mention().FindAllStringSubmatch(text, -1) {
		name, path := c.mentioned(match[1] + match[2])
		if path == "" {
			if strings.HasPrefix(name, "~/") || strings.HasPrefix(name, "./") || match[1] != "" || filepath.Ext(name) != "" {
				face.Note("There is no file " + name + ", so it is not attached.")
			}
			continue
		}
		if slices.ContainsFunc(attachments, func(a assistant.Attachment) bool { return a.Name == name }) {
			continue
		}
		if len(attachments) == maxMentions {
			return nil, fmt.Errorf("a message can attach at most %d files; name their folder instead", maxMentions)
		}
		attachment, err := c.assistant.AttachFile(ctx, name, path)
		if err != nil {
			return nil, fmt.Errorf("cannot attach the file: %w", err)
		}
		face.Note("Attached " + name + ".")
		attachments = append(attachments, attachment)
	}
	return attachments, nil
}

// mentioned finds a plain file, also if punctuation follows its name. The path is "" if there is none.
func (c *Chat) mentioned(word string) (name, path string) {
	for _, name = range []string{word, strings.TrimRight(word, `.,;:!?)'"`)} {
		path := c.locate(name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return name, path
		}
	}
	return name, ""
}

func (c *Chat) locate(name string) string {
	if path, err := userfile.ExpandHome(name); err == nil && filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.options.Workspace, name)
}
