package toolbox

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/document"
)

// bufferSize suits reading a large file, and is more than [document.SniffSize].
const bufferSize = 64 << 10

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"lines"`
	Pages  string `json:"pages,omitempty" jsonschema:"PDF: 2-5"`
	Raw    bool   `json:"raw,omitempty"`
}

func (b *box) readTool() steward.Tool {
	return steward.Func("read_file", "Read text, an image, PDF, docx, xlsx or HTML.", b.readFile).ReadOnly()
}

func (b *box) readFile(ctx context.Context, in readArgs) (steward.Result, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return steward.Result{}, errors.New("offset and limit cannot be negative; the first line is 1")
	}
	return use(ctx, b, in.Path, func(t *target) (result steward.Result, err error) {
		err = t.read(ctx, func(file *os.File) (err error) {
			result, err = b.show(ctx, file, in)
			return err
		})
		return result, err
	})
}

func (b *box) show(ctx context.Context, file *os.File, in readArgs) (steward.Result, error) {
	doc, err := document.Open(ctx, bufio.NewReaderSize(file, bufferSize), document.Options{Name: in.Path, Pages: in.Pages, Raw: in.Raw})
	switch {
	case errors.Is(err, document.ErrComplexHTML):
		return steward.Result{}, fmt.Errorf("%w; raw=true shows its source", err)
	case err != nil:
		return steward.Result{}, err
	case doc.Image != nil:
		return steward.Result{Text: "[" + doc.Note() + "]", Images: []steward.Image{*doc.Image}}, nil
	}
	p := b.newPage(cmp.Or(in.Limit, math.MaxInt))
	p.maxBytes = min(p.maxBytes, b.MaxReadBytes)
	cut, err := p.excerpt(&lineReader{r: bufio.NewReaderSize(doc.Text, bufferSize)}, max(in.Offset, 1))
	switch {
	case err != nil && doc.FromHTML: // most likely the offset is a line that grep found
		return steward.Result{}, fmt.Errorf("%w in the Markdown; raw=true counts the lines of the source", err)
	case err != nil:
		return steward.Result{}, err
	}
	notices := []string{cut, doc.Note()}
	if doc.FromHTML {
		notices = append(notices, "HTML as Markdown; raw=true shows the source, to edit it.")
	}
	if in.Pages != "" && strings.Contains(cut, "offset=") {
		notices = append(notices, "Keep pages as it is.")
	}
	return steward.Result{Text: p.with(notices...)}, nil
}

// excerpt fills the page, starting with line first, and returns a notice if one
// is due. It reads no further than it must, so it does not know how many lines
// are left.
func (p *page) excerpt(lines *lineReader, first int) (notice string, err error) {
	for lines.number < first-1 {
		if !lines.next(0) {
			break
		}
	}
	for lines.next(p.maxBytes + 1) {
		line := string(lines.line)
		if p.add(line) {
			continue
		}
		if p.lines > 0 {
			return fmt.Sprintf("Showing lines %d-%d. There is more: continue with offset=%d.", first, lines.number-1, lines.number), nil
		}
		p.text.WriteString(clip(validText(line), p.maxBytes))
		return fmt.Sprintf("Line %d is too long and was cut; grep shows other parts of it. For any later lines, continue with offset=%d.", first, first+1), nil
	}
	switch {
	case lines.err != nil:
		return "", lines.err
	case lines.number == 0:
		return "The file is empty.", nil
	case lines.number < first:
		return "", fmt.Errorf("offset %d is past the end; the last line is %d", first, lines.number)
	}
	return "", nil
}
