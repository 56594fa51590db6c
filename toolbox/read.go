package toolbox

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/steward/steward"
)

// bufferSize suits reading a large file, and is more than sniffSize.
const bufferSize = 64 << 10

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"lines"`
}

func (b *box) readTool() steward.Tool {
	return steward.Func("read_file", "Read a text file or an image.", b.readFile).ReadOnly()
}

func (b *box) readFile(ctx context.Context, in readArgs) (steward.Result, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return steward.Result{}, errors.New("offset and limit cannot be negative; the first line is 1")
	}
	return use(ctx, b, in.Path, func(t *target) (result steward.Result, err error) {
		err = t.read(ctx, func(file *os.File) (err error) {
			result, err = b.show(bufio.NewReaderSize(file, bufferSize), in)
			return err
		})
		return result, err
	})
}

func (b *box) show(file *bufio.Reader, in readArgs) (steward.Result, error) {
	head, err := sniff(file)
	if err != nil {
		return steward.Result{}, err
	}
	if format, ok := imageFormatOf(head); ok {
		return format.read(file)
	}
	lines, err := textOf(file)
	if err != nil {
		return steward.Result{}, err
	}
	text, err := b.excerpt(lines, max(in.Offset, 1), cmp.Or(in.Limit, math.MaxInt))
	return steward.Result{Text: text}, err
}

// excerpt returns up to limit lines, starting with line first. It reads no
// further than it must, so it does not know how many lines are left.
func (b *box) excerpt(lines *lineReader, first, limit int) (string, error) {
	p := b.newPage(limit)
	p.maxBytes = min(p.maxBytes, b.MaxReadBytes)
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
			return p.with(fmt.Sprintf("Showing lines %d-%d. There is more: continue with offset=%d.", first, lines.number-1, lines.number)), nil
		}
		p.text.WriteString(clip(validText(line), p.maxBytes))
		return p.with(fmt.Sprintf("Line %d is too long and was cut; grep shows other parts of it. For any later lines, continue with offset=%d.", first, first+1)), nil
	}
	switch {
	case lines.err != nil:
		return "", lines.err
	case lines.number == 0:
		return p.with("The file is empty."), nil
	case lines.number < first:
		return "", fmt.Errorf("offset %d is past the end; the last line is %d", first, lines.number)
	}
	return p.with(), nil
}
