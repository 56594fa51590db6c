package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/plural"
)

// maxPage is less than the size at which a tool's result is cut.
const maxPage = 40_000

// page returns up to limit lines of text after the first offset, and says how
// to go on. A limit of 0 means as many as fit.
func page(text string, offset, limit int) (string, error) {
	lines := pageLines(text)
	if len(lines) == 0 {
		return "The report is empty.", nil
	}
	if offset >= len(lines) {
		return "", fmt.Errorf("offset %d is past the end; the report has %s", offset, plural.Of(len(lines), "line"))
	}
	var out strings.Builder
	next := offset
	for ; next < len(lines) && (limit == 0 || next-offset < limit) && out.Len()+len(lines[next]) <= maxPage; next++ {
		out.WriteString(lines[next])
	}
	if next == len(lines) {
		return out.String(), nil
	}
	return fmt.Sprintf("%s[Lines %d to %d of %d. For more, read again with offset %d.]", endLine(out.String()), offset+1, next, len(lines), next), nil
}

// pageLines counts a line that is longer than a page as several.
func pageLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		for len(line) > maxPage {
			cut := maxPage
			for cut > maxPage-utf8.UTFMax && !utf8.RuneStart(line[cut]) {
				cut--
			}
			lines, line = append(lines, line[:cut]), line[cut:]
		}
		lines = append(lines, line)
	}
	return lines
}
