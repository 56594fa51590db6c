package toolbox

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"unicode/utf8"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/document"
)

const (
	maxSearchedLine = 16 << 20 // bounds memory; the rest of a longer line is not searched
	maxShownLine    = 300
)

func (b *box) grepTool() steward.Tool {
	const description = "Search a file or folder for lines that match an RE2 regexp; (?i) ignores case."
	return steward.Func("grep", description, b.grep).ReadOnly()
}

// A search is one call of grep.
type search struct {
	pattern *regexp.Regexp
	page    *page
	label   func(folder, fs.FileInfo) string

	raw, decoded *bufio.Reader // buffers that all files share

	shortened, partlySearched bool // true of at least one line
}

func (b *box) grep(ctx context.Context, in searchArgs) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", fmt.Errorf("%w; the syntax is RE2, with no lookaround or backreferences, and \\ makes a sign literal", err)
	}
	return use(ctx, b, cmp.Or(in.Path, "."), func(t *target) (string, error) {
		s := search{
			pattern: pattern, page: b.newPage(b.MaxMatches), label: b.labeller(),
			raw: bufio.NewReaderSize(nil, bufferSize), decoded: bufio.NewReaderSize(nil, bufferSize),
		}
		w := walk{banned: t.banned, skip: clutter, visit: func(dir folder, entry fs.FileInfo, _ string) error {
			return s.visit(ctx, dir, entry)
		}}
		var err error
		if t.isFolder() {
			err = w.run(ctx, t.dir, "")
		} else {
			err = t.read(ctx, func(file *os.File) error {
				s.raw.Reset(file)
				return s.scan(ctx, s.label(t.dir, t.file))
			})
		}
		if err != nil {
			return "", err
		}
		return s.page.with(searchNotice(s.page), s.notice(), w.notice()), nil
	})
}

// visit searches a file that a walk came across, if it holds text. Converting
// a document can take seconds, so one is searched only when it is named.
func (s *search) visit(ctx context.Context, dir folder, entry fs.FileInfo) error {
	if !entry.Mode().IsRegular() {
		return nil
	}
	err := dir.read(ctx, entry, func(file *os.File) error {
		s.raw.Reset(file)
		if head, err := document.Peek(s.raw); err != nil || !document.IsText(head) {
			return err
		}
		return s.scan(ctx, s.label(dir, entry))
	})
	if s.page.full {
		return fs.SkipAll
	}
	return err
}

// scan searches the file in s.raw.
func (s *search) scan(ctx context.Context, name string) error {
	doc, err := document.Open(ctx, s.raw, document.Options{Raw: true})
	if err != nil {
		return err
	}
	if doc.Image != nil {
		return errors.New("this is an image; read_file shows it")
	}
	s.decoded.Reset(doc.Text)
	lines := lineReader{r: s.decoded}
	for !s.page.full && lines.next(maxSearchedLine) {
		s.partlySearched = s.partlySearched || lines.clipped
		line := bytes.TrimSuffix(bytes.TrimSuffix(lines.line, []byte("\n")), []byte("\r"))
		if match := s.pattern.FindIndex(line); match != nil {
			s.page.add(fmt.Sprintf("%s:%d:%s\n", name, lines.number, s.around(line, match[0])))
		}
	}
	return lines.err
}

// around returns the line or, if it is long, the part near offset.
func (s *search) around(line []byte, offset int) string {
	width := min(maxShownLine, s.page.maxBytes/2)
	if len(line) <= width {
		return string(line)
	}
	s.shortened = true
	start := max(0, min(offset-width/3, len(line)-width))
	for start < offset && !utf8.RuneStart(line[start]) {
		start++
	}
	end := min(start+width+utf8.UTFMax, len(line))
	whole := validText(string(line[start:end]))
	part := clip(whole, width)
	if end < len(line) || len(part) < len(whole) {
		part += "…"
	}
	if start > 0 {
		part = "…" + part
	}
	return part
}

func (s *search) notice() string {
	switch {
	case s.partlySearched:
		return fmt.Sprintf("Long lines are cut at …, and only their first %d MiB were searched.", maxSearchedLine>>20)
	case s.shortened:
		return "Long lines are cut at …; read_file shows more of them."
	}
	return ""
}
