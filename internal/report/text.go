package report

import (
	"fmt"
	"strings"

	"github.com/steward/steward/internal/base/document"
	"github.com/steward/steward/internal/base/userfile"
)

// decode returns a report's text, which a spreadsheet program may have saved in any encoding.
func decode(content []byte) string {
	text, err := decodeExactly(content)
	if err != nil {
		return withLineFeeds(strings.TrimPrefix(document.EncodingOf(content).Decode(content), bom))
	}
	return text
}

// decodeExactly is for a text that is to be written back, where a wrong guess would spoil it for good.
func decodeExactly(content []byte) (string, error) {
	text := withLineFeeds(userfile.Decode(content))
	for i, line := range strings.Split(text, "\n") {
		if err := userfile.CheckText(strings.ReplaceAll(line, "\x00", "")); err != nil { // a model may have written a NUL
			return "", fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return text, nil
}

// withLineFeeds leaves a "\r" alone in a text that has other line ends, since there it is a cell's.
func withLineFeeds(text string) string {
	if strings.Contains(text, "\n") {
		return text
	}
	return strings.ReplaceAll(text, "\r", "\n")
}
